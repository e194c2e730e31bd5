use super::{Den, free_port, serve};
use crate::gateway::{SCENARIOS, Transport};
use crate::support::eventually;

#[test]
#[ignore = "needs PostgreSQL"]
fn the_api_holds_on_postgresql() {
    let (den, port) = (Den::new(), free_port());
    den.run("initdb -D data -U postgres -A trust -E UTF8 --no-sync");
    let mut server = serve(den.command(&format!("postgres -D data -h 127.0.0.1 -p {port} -k '' -F")));
    eventually("PostgreSQL is ready", || {
        den.command(&format!("pg_isready -q -h 127.0.0.1 -p {port}")).status().unwrap().success().then_some(())
    });
    for (index, scenario) in SCENARIOS.iter().enumerate() {
        den.run(&format!("createdb -h 127.0.0.1 -p {port} -U postgres scenario{index}"));
        scenario(Some(&format!("postgres://postgres@127.0.0.1:{port}/scenario{index}")), Transport::Http);
    }
    rustix::process::kill_process(rustix::process::Pid::from_child(&server.0), rustix::process::Signal::INT).unwrap();
    server.0.wait().unwrap();
}
