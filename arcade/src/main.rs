fn main() -> std::process::ExitCode {
    tickwire_arcade::server().run()
}
