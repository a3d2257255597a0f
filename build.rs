//! Records where a private copy of Z3 lives, so that the binary runs without `LD_LIBRARY_PATH`.

use std::{env, path::PathBuf};

fn main() {
    println!("cargo::rerun-if-env-changed=Z3_LIBRARY_PATH_OVERRIDE");
    if let Some(folder) = env::var_os("Z3_LIBRARY_PATH_OVERRIDE").map(PathBuf::from) {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{}", folder.display());
    }
}
