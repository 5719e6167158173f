fn main() {
    tickwire_pages::build_vite("web");
}
