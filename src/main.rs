fn main() -> std::process::ExitCode {
    condor_tune::run()
}
