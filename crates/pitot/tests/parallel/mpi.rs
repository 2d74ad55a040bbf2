//! Open MPI and MPICH, on one host and under Slurm on two.

use pitot_testing::{Sandbox, TESTBED, User, sandbox};
use serde_json::json;

use crate::{RECORD, REGIONS, build, line_of, measure, run};

const MPIRUN: &str = "mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none";

fn built(user: User, compiler: &str) -> Sandbox {
    let sandbox = sandbox!(user);
    build(&sandbox, "regions.c", compiler, &["-fopenmp", "-DWITH_MPI"]);
    sandbox
}

/// Rank 0 waits for rank 1, which has more work.
fn check_job(sandbox: &Sandbox, threads: u32, script: &str) {
    let settings = format!("export OMP_NUM_THREADS={threads} OMP_WAIT_POLICY=passive");
    let (truth, summary) = measure(sandbox, &format!("{settings}; {script}"));
    let call = &summary["mpi_calls"][0];
    assert!(
        call["call"].as_str().unwrap().ends_with("MPI_Allreduce"),
        "{call}"
    );
    assert_eq!(
        call["source"],
        line_of(sandbox, "regions.c", "/* exchange */")
    );
    assert_eq!(call["waits_for"], json!([1]));
    truth.assert_seconds(&call["seconds"], truth.mean("mpi"), &summary);
}

#[test]
#[ignore = "needs Open MPI"]
fn a_hybrid_job_has_each_ranks_threads_as_workers() {
    let sandbox = built(User::Unprivileged, "mpicc.openmpi");
    check_job(&sandbox, 2, &format!("{MPIRUN} -n 2 {RECORD} {REGIONS}"));
}

#[test]
#[ignore = "needs MPICH"]
fn from_outside_the_launcher_it_is_no_worker() {
    let sandbox = built(User::Unprivileged, "mpicc.mpich");
    check_job(
        &sandbox,
        1,
        &format!("{RECORD} mpiexec.mpich -n 2 {REGIONS}"),
    );
}

#[test]
#[ignore = "needs Open MPI"]
fn a_rank_that_is_killed_is_named_and_the_rest_still_report() {
    let sandbox = built(User::Current, "mpicc.openmpi");
    // The program kills its own recorder, as a lost node would.
    let program = format!("{REGIONS}; [ $OMPI_COMM_WORLD_RANK = 0 ] || kill -9 $PPID");
    let script = format!(
        "OMP_NUM_THREADS=1 {MPIRUN} --mca orte_abort_on_non_zero_status 0 -n 2 sh -c '{RECORD} sh -c \"$0\"; :' '{program}'"
    );
    run(&sandbox, &script).ok();
    (sandbox.pitot(&["summary", "r"]).ok())
        .says("rank 1")
        .prints("MPI_Allreduce");
}

fn check_on_two_hosts(compiler: &str, launchers: [&str; 2]) {
    let sandbox = built(User::Current, compiler);
    for launcher in launchers {
        check_job(
            &sandbox,
            1,
            &format!("{TESTBED}/cluster {launcher} {RECORD} {REGIONS}"),
        );
        let runs = &sandbox.json(&["info", "r"])["runs"];
        let places = [0, 1].map(|run| json!([runs[run]["rank"], runs[run]["host"]]));
        assert_eq!(places, [json!([0, "node1"]), json!([1, "node2"])]);
    }
}

#[test]
#[ignore = "needs root, Slurm and Open MPI"]
fn open_mpi_makes_one_result_on_two_hosts() {
    let mpirun = format!("salloc -Q -N 2 {MPIRUN}");
    check_on_two_hosts("mpicc.openmpi", ["srun -N 2 --mpi=pmix", &mpirun]);
}

#[test]
#[ignore = "needs root, Slurm and MPICH"]
fn mpich_makes_one_result_on_two_hosts() {
    check_on_two_hosts(
        "mpicc.mpich",
        ["srun -N 2 --mpi=pmi2", "salloc -Q -N 2 mpiexec.mpich -n 2"],
    );
}
