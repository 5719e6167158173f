fn main() {
    tickwire_pages::build("web");
}
