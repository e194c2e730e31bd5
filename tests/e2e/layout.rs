use std::process::Command;

#[test]
fn the_client_stays_thin() {
    let tree = Command::new(env!("CARGO"))
        .args(["tree", "--offline", "-p", "enact-client", "-e", "normal", "--prefix", "none"])
        .output()
        .unwrap();
    let tree = String::from_utf8(tree.stdout).unwrap();
    let crates: Vec<&str> = tree.lines().filter_map(|line| line.split(' ').next()).collect();
    assert!(crates.contains(&"tonic"), "{tree}");
    for heavy in ["reqwest", "sled", "sqlx", "enact-contract"] {
        assert!(!crates.contains(&heavy), "the client depends on {heavy}");
    }
}
