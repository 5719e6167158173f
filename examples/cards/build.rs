fn main() {
    tickwire_pages::build_live("web");
}
