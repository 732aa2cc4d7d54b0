//! Lets plain cargo link the module on macOS, where the interpreter's symbols must be left for it to supply.

fn main() {
    pyo3_build_config::add_extension_module_link_args();
}
