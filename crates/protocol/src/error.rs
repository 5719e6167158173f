use std::fmt;

/// Why some bytes or JSON could not be read, and in which field.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DecodeError(Box<Detail>);

#[derive(Debug, Clone, PartialEq, Eq)]
struct Detail {
    problem: String,
    /// Innermost first.
    path: Vec<String>,
    unknown_variant: bool,
    has_cure: bool,
}

impl DecodeError {
    /// An error with this text, and no field named yet.
    #[cold]
    pub fn new(problem: impl Into<String>) -> Self {
        Self(Box::new(Detail {
            problem: problem.into(),
            path: Vec::new(),
            unknown_variant: false,
            has_cure: false,
        }))
    }

    /// For a number that is out of bounds. WebAssembly is given no `problem`, as the code that prints floats would double the
    /// size of a step.
    #[inline]
    pub(crate) fn out_of_bounds(problem: impl FnOnce() -> String) -> Self {
        if cfg!(target_family = "wasm") {
            Self::new("a number is out of bounds")
        } else {
            Self::new(problem())
        }
    }

    /// For a stored value that this build cannot take, with what to do about it.
    #[cold]
    pub fn with_cure(problem: impl fmt::Display, cure: &str) -> Self {
        Self::cured(format!("{problem}; {cure}"))
    }

    /// As [`with_cure`](Self::with_cure), for a text that has both.
    #[cold]
    pub fn cured(text: impl Into<String>) -> Self {
        let mut error = Self::new(text);
        error.0.has_cure = true;
        error
    }

    /// For a stored value: adds the cure for a change of type, unless the error has one of its own.
    #[cold]
    #[must_use]
    pub fn or_migrate(mut self) -> Self {
        if !std::mem::replace(&mut self.0.has_cure, true) {
            self.0.problem += "; convert it in a #[net(migrate)] step, or to let the values go, give the field a new name \
                and list the old one in #[net(dropped)]";
        }
        self
    }

    /// For a stored variant that this build lacks. If it is `dropped`, an option or a collection around it may leave it out.
    #[cold]
    pub(crate) fn lost_variant(of: &str, variant: &str, dropped: bool) -> Self {
        let problem = format!("`{of}` has no variant `{variant}` in this build");
        let keep = "name it in #[net(was)] on the variant that should take its values";
        let mut error = Self::cured(if dropped {
            format!("{problem}, and here it cannot be dropped alone; {keep}")
        } else {
            format!("{problem}; {keep}, or put #[net(dropped = \"{variant}\")] on `{of}` to let them go")
        });
        error.0.unknown_variant = dropped;
        error
    }

    /// For a variant that this build lacks, and that an option or a collection around it may leave out.
    #[cold]
    pub(crate) fn unknown_variant(problem: String) -> Self {
        Self(Box::new(Detail { problem, path: Vec::new(), unknown_variant: true, has_cure: false }))
    }

    /// The same error, which no option or collection may pass over.
    #[cold]
    pub(crate) fn into_refusal(mut self) -> Self {
        self.0.unknown_variant = false;
        self
    }

    /// Whether the bytes are sound, but hold a variant that this build lacks.
    pub fn is_unknown_variant(&self) -> bool {
        self.0.unknown_variant
    }

    /// Names the type or field that was being read.
    #[cold]
    pub fn within(mut self, name: &str) -> Self {
        self.0.path.push(name.to_owned());
        self
    }
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (depth, name) in self.0.path.iter().enumerate().rev() {
            write!(f, "{name}{}", if depth == 0 { ": " } else { "." })?;
        }
        f.write_str(&self.0.problem)
    }
}

impl std::error::Error for DecodeError {}
