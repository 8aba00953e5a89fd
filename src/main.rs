fn main() -> std::process::ExitCode {
    longleash::main()
}
