//! Gives the shared library the name that it is installed under, and keeps it loaded.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        // The number rises only if a symbol goes or changes, which none ever should.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libcornerturn.so.0");
        // Its threads outlive the calls, so `dlclose` must not unmap their code.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    }
}
