fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=enact.proto");
    let descriptors = protox::compile(["enact.proto"], ["."])?;
    Ok(tonic_prost_build::configure().build_transport(false).bytes(".").compile_fds(descriptors)?)
}
