fn main() {
    tickwire_pages::with_steps(".").build_live("web");
}
