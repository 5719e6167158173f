use crate::{DecodeError, Retiming};

/// Appends the protocol's primitives to a buffer.
pub trait Put {
    /// Seven bits to a byte, lowest first, in 1 to 10 bytes.
    fn put_uint(&mut self, value: u64);
    /// A zigzag `uint`, so that a small number of either sign is short.
    fn put_int(&mut self, value: i64);
    /// Four bytes, little-endian.
    fn put_f32(&mut self, value: f32);
    /// Eight bytes, little-endian.
    fn put_f64(&mut self, value: f64);
    /// A length, then the bytes.
    fn put_bytes(&mut self, bytes: &[u8]);
    /// A length in bytes, then the UTF-8.
    fn put_str(&mut self, text: &str);
}

impl Put for Vec<u8> {
    #[inline]
    fn put_uint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.push(value as u8);
    }

    #[inline]
    fn put_int(&mut self, value: i64) {
        self.put_uint(zigzag(value));
    }

    #[inline]
    fn put_f32(&mut self, value: f32) {
        self.extend_from_slice(&value.to_le_bytes());
    }

    #[inline]
    fn put_f64(&mut self, value: f64) {
        self.extend_from_slice(&value.to_le_bytes());
    }

    #[inline]
    fn put_bytes(&mut self, bytes: &[u8]) {
        self.put_uint(bytes.len() as u64);
        self.extend_from_slice(bytes);
    }

    #[inline]
    fn put_str(&mut self, text: &str) {
        self.put_bytes(text.as_bytes());
    }
}

#[inline]
pub(crate) fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

#[inline]
pub(crate) fn unzigzag(value: u64) -> i64 {
    (value >> 1) as i64 ^ -((value & 1) as i64)
}

/// Reads the protocol's primitives. Each length is checked against the bytes left before it is used.
#[derive(Debug, Clone)]
pub struct Reader<'a> {
    rest: &'a [u8],
    pub(crate) enforces_limits: bool,
    pub(crate) tolerates_unknown: bool,
    retiming: Option<&'a Retiming>,
}

impl<'a> Reader<'a> {
    /// For the server's own bytes: ranges and limits are not enforced.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, enforces_limits: false, tolerates_unknown: false, retiming: None }
    }

    /// For what a client sent: values must keep to their type's range and limit.
    pub fn untrusted(bytes: &'a [u8]) -> Self {
        Self { enforces_limits: true, ..Self::new(bytes) }
    }

    /// For what a newer server sent: an option or a collection leaves out a value with a variant that this build lacks.
    pub fn tolerant(bytes: &'a [u8]) -> Self {
        Self { tolerates_unknown: true, ..Self::new(bytes) }
    }

    /// For a checkpoint: each [`Tick`](crate::Tick) that is decoded goes through `retiming`.
    pub fn retimed(bytes: &'a [u8], retiming: Option<&'a Retiming>) -> Self {
        Self { retiming, ..Self::new(bytes) }
    }

    /// What [`retimed`](Self::retimed) was given, and `None` for any other reader.
    #[inline]
    pub fn retiming(&self) -> Option<&'a Retiming> {
        self.retiming
    }

    /// Whether the bytes are the server's own, so that a conversion which would lose a value is an error.
    #[inline]
    pub(crate) fn must_be_lossless(&self) -> bool {
        !self.enforces_limits && !self.tolerates_unknown
    }

    /// The bytes that have yet to be read.
    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// Whether every byte has been read.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    /// Fails if any bytes are left.
    pub fn finish(&self) -> Result<(), DecodeError> {
        match self.rest.len() {
            0 => Ok(()),
            left => Err(DecodeError::new(format!("{left} bytes are left over"))),
        }
    }

    /// The next `length` bytes. If fewer are left, it fails and reads none.
    #[inline]
    pub fn take(&mut self, length: usize) -> Result<&'a [u8], DecodeError> {
        let (taken, rest) = self.rest.split_at_checked(length).ok_or_else(ended)?;
        self.rest = rest;
        Ok(taken)
    }

    #[inline]
    fn array<const N: usize>(&mut self) -> Result<[u8; N], DecodeError> {
        let (taken, rest) = self.rest.split_first_chunk().ok_or_else(ended)?;
        self.rest = rest;
        Ok(*taken)
    }

    /// The next byte. It fails if none is left.
    #[inline]
    pub fn byte(&mut self) -> Result<u8, DecodeError> {
        Ok(self.array::<1>()?[0])
    }

    /// One byte, which must be 0 or 1.
    #[inline]
    pub fn bool(&mut self) -> Result<bool, DecodeError> {
        match self.byte()? {
            0 => Ok(false),
            1 => Ok(true),
            other => Err(DecodeError::new(format!("{other} is not a bool"))),
        }
    }

    /// What [`Put::put_uint`] wrote. It fails on a number wider than 64 bits.
    #[inline]
    pub fn uint(&mut self) -> Result<u64, DecodeError> {
        let mut value = 0;
        let mut shift = 0;
        loop {
            let byte = self.byte()?;
            if shift == 63 && byte > 1 {
                return Err(DecodeError::new("a number is wider than 64 bits"));
            }
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
            shift += 7;
        }
    }

    /// A `uint` that must fit in `T`.
    #[inline]
    pub fn narrow<T: TryFrom<u64>>(&mut self) -> Result<T, DecodeError> {
        let value = self.uint()?;
        T::try_from(value).map_err(|_| DecodeError::new(format!("{value} is too large")))
    }

    /// What [`Put::put_int`] wrote.
    #[inline]
    pub fn int(&mut self) -> Result<i64, DecodeError> {
        self.uint().map(unzigzag)
    }

    /// An `int` that must fit in 32 bits, as every rounded number does.
    #[inline]
    pub fn int32(&mut self) -> Result<i32, DecodeError> {
        i32::try_from(self.int()?).map_err(|_| DecodeError::new("a number is wider than 32 bits"))
    }

    /// Four bytes, little-endian. NaN and infinity pass.
    #[inline]
    pub fn f32(&mut self) -> Result<f32, DecodeError> {
        self.array().map(f32::from_le_bytes)
    }

    /// Eight bytes, little-endian. NaN and infinity pass.
    #[inline]
    pub fn f64(&mut self) -> Result<f64, DecodeError> {
        self.array().map(f64::from_le_bytes)
    }

    /// A count of things that each take at least a byte.
    #[inline]
    pub fn count(&mut self) -> Result<usize, DecodeError> {
        let count = self.uint()?;
        if count > self.rest.len() as u64 { Err(ended()) } else { Ok(count as usize) }
    }

    /// A count that a client may not take past `limit`.
    #[inline]
    pub fn count_within(&mut self, limit: u64) -> Result<usize, DecodeError> {
        let count = self.count()?;
        if self.enforces_limits && count as u64 > limit {
            return Err(DecodeError::new(format!("a length of {count} is over the limit of {limit}")));
        }
        Ok(count)
    }

    /// A count, then that many things.
    pub fn list<T>(
        &mut self,
        mut read: impl FnMut(&mut Self) -> Result<T, DecodeError>,
    ) -> Result<Vec<T>, DecodeError> {
        (0..self.count()?).map(|_| read(self)).collect()
    }

    /// A length, then that many bytes.
    #[inline]
    pub fn bytes(&mut self) -> Result<&'a [u8], DecodeError> {
        let length = self.count()?;
        self.take(length)
    }

    /// A length, then that many bytes, which must be UTF-8.
    pub fn str(&mut self) -> Result<&'a str, DecodeError> {
        self.str_within(u64::MAX)
    }

    pub(crate) fn str_within(&mut self, limit: u64) -> Result<&'a str, DecodeError> {
        let length = self.count_within(limit)?;
        str::from_utf8(self.take(length)?).map_err(|_| DecodeError::new("a string is not UTF-8"))
    }
}

#[cold]
pub(crate) fn ended() -> DecodeError {
    DecodeError::new("the data ends too soon")
}
