use serde_json::{Value, json};

use super::{Den, free_port, serve, try_api};
use crate::support::{Running, eventually};

/// With the job `api` deployed at VERSION 1. A task whose VERSION is `broken` exits at once.
pub struct Nomad {
    _server: Running,
    _den: Den,
    pub url: String,
    pub token: String,
}

impl Nomad {
    pub fn start() -> Self {
        let (den, [http, rpc, serf]) = (Den::new(), [free_port(), free_port(), free_port()]);
        // The fingerprinters that are left out would probe cloud metadata addresses.
        // On a disk that is 80% full, Nomad would delete a task's logs as soon as it ends.
        let settings = json!({
            "bind_addr": "127.0.0.1",
            "disable_update_check": true,
            "ports": {"http": http, "rpc": rpc, "serf": serf},
            "advertise": {"http": "127.0.0.1", "rpc": "127.0.0.1", "serf": "127.0.0.1"},
            "acl": {"enabled": true},
            "server": {"enabled": true, "bootstrap_expect": 1},
            "client": {"enabled": true, "network_interface": "lo", "cpu_total_compute": 2000, "gc_disk_usage_threshold": 100, "gc_inode_usage_threshold": 100, "options": {
                "fingerprint.allowlist": "arch,cpu,host,memory,network,nomad,signal,storage",
                "fingerprint.denylist": "env_aws,env_gce,env_azure,env_digitalocean,consul,vault",
                "driver.allowlist": "raw_exec",
            }},
            "consul": {"auto_advertise": false, "server_auto_join": false, "client_auto_join": false},
            "plugin": {"raw_exec": {"config": {"enabled": true}}},
        });
        std::fs::write(den.0.path().join("agent.json"), settings.to_string()).unwrap();
        let server =
            serve(den.command(&format!("nomad agent -config agent.json -data-dir {}/data", den.0.path().display())));
        let url = format!("http://127.0.0.1:{http}/v1");
        eventually("Nomad is ready", || try_api(&url, "", "GET /agent/health", Value::Null));
        let token =
            eventually("Nomad has a token", || try_api(&url, "", "POST /acl/bootstrap", Value::Null))["SecretID"]
                .as_str()
                .unwrap()
                .to_owned();
        let nomad = Nomad { _server: server, _den: den, url, token };
        eventually("its node is ready", || (nomad.get("/nodes")[0]["Status"] == "ready").then_some(()));
        nomad.deploy("api", "default");
        nomad
    }

    /// Deploys a job at VERSION 1, in a namespace that is made if need be.
    pub fn deploy(&self, job: &str, namespace: &str) {
        self.api(&format!("POST /namespace/{namespace}"), json!({"Name": namespace}));
        let script = r#"echo "starting $VERSION" >&2; test "$VERSION" != broken && exec sleep 300"#;
        let group = json!({
            "Name": "app", "Count": 2,
            "Update": {"Canary": 1, "MaxParallel": 2, "HealthCheck": "task_states", "MinHealthyTime": 1_000_000_000u64, "HealthyDeadline": 30_000_000_000u64, "ProgressDeadline": 0},
            "RestartPolicy": {"Attempts": 0, "Mode": "fail"}, "ReschedulePolicy": {"Attempts": 0, "Unlimited": false},
            "Tasks": [{"Name": "run", "Driver": "raw_exec", "Env": {"VERSION": "1"}, "Resources": {"CPU": 20, "MemoryMB": 32}, "Config": {"command": "/bin/sh", "args": ["-c", script]}}],
        });
        self.api(
            "POST /jobs",
            json!({"Job": {"ID": job, "Namespace": namespace, "Type": "service", "Datacenters": ["dc1"], "TaskGroups": [group]}}),
        );
        let deployment = format!("/job/{job}/deployment?namespace={namespace}");
        eventually("the job is deployed", || (self.get(&deployment)["Status"] == "successful").then_some(()));
    }

    /// None if Nomad has no such thing.
    pub fn find(&self, path: &str) -> Option<Value> {
        try_api(&self.url, &self.token, &format!("GET {path}"), Value::Null)
    }

    #[track_caller]
    pub fn api(&self, request: &str, body: Value) -> Value {
        try_api(&self.url, &self.token, request, body).unwrap_or_else(|| panic!("Nomad refused {request}"))
    }

    pub fn get(&self, path: &str) -> Value {
        self.api(&format!("GET {path}"), Value::Null)
    }
}

impl Drop for Nomad {
    /// Tasks outlive their agent, so they are stopped first.
    fn drop(&mut self) {
        let jobs = self.find("/jobs?namespace=*").unwrap_or_default();
        for job in jobs.as_array().into_iter().flatten() {
            let [id, namespace] = ["ID", "Namespace"].map(|key| job[key].as_str().unwrap_or_default());
            try_api(&self.url, &self.token, &format!("DELETE /job/{id}?namespace={namespace}"), Value::Null);
        }
        let is_running = || {
            self.find("/allocations?namespace=*").is_some_and(|all| {
                all.as_array().is_some_and(|all| {
                    all.iter().any(|one| one["ClientStatus"] == "running" || one["ClientStatus"] == "pending")
                })
            })
        };
        (0..200).take_while(|_| is_running()).for_each(|_| std::thread::sleep(std::time::Duration::from_millis(100)));
    }
}
