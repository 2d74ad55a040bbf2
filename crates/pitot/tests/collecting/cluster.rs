//! Ranks that each write a part of one result.

use pitot_testing::{Ran, Sandbox, User, sandbox};

const MPIRUN: &str = "mpirun --allow-run-as-root --oversubscribe --bind-to none --mca btl self,vader --mca mpi_yield_when_idle 1";

fn build_with_mpi(sandbox: &Sandbox) {
    let mut mpicc = std::process::Command::new("mpicc");
    Ran::of(
        mpicc
            .args(["-O2", "-g", "-o"])
            .arg(sandbox.path("ranks"))
            .arg(sandbox.source("uneven_ranks.c")),
    )
    .ok();
}

fn check_known_imbalance(sandbox: &Sandbox, ranks: u64, least_share: f64) {
    let report = sandbox.report(&["job", "--by", "rank,function"]);
    assert_eq!(report.status(), "complete");
    for rank in 0..ranks {
        let row = report
            .rows()
            .iter()
            .find(|row| row["rank"] == rank && row["function"] == "uneven")
            .unwrap();
        let share = report.figure(row, "total_count") as f64 / (1e8 * (rank + 1) as f64);
        assert!(
            (least_share..1.3).contains(&share),
            "rank {rank} has {share} of its time"
        );
    }
}

#[test]
#[ignore = "needs Open MPI"]
fn four_ranks_give_one_result_and_one_summary() {
    let sandbox = sandbox!();
    build_with_mpi(&sandbox);
    let job = format!("{MPIRUN} -n 4 $PITOT record -e cpu-clock -o job ./ranks");
    let ran = sandbox.shell(&job).ok().says("4 ranks");
    assert_eq!(ran.stderr.matches("Next:").count(), 1);
    check_known_imbalance(&sandbox, 4, 0.85);

    let before = sandbox.report(&["job"]);
    assert_ne!(sandbox.shell(&job).says("already exists").status, 0);
    assert_eq!(sandbox.report(&["job"]), before);
}

#[test]
#[ignore = "needs Open MPI"]
fn eight_unprivileged_ranks_share_a_small_allowance_of_locked_memory() {
    let sandbox = sandbox!(User::Unprivileged);
    build_with_mpi(&sandbox);
    sandbox
        .shell(&format!(
            "ulimit -l 64; {MPIRUN} -n 8 $PITOT record -e cpu-clock -o job ./ranks"
        ))
        .ok();
    check_known_imbalance(&sandbox, 8, 0.5);
}

#[test]
fn ranks_under_srun_agree_on_a_name_and_a_missing_one_is_named() {
    let sandbox = sandbox!();
    let program = sandbox.build("split", &[]);
    let step = "SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=$rank";
    sandbox
        .shell(&format!(
            "for rank in 0 1 3; do {step} $PITOT record -q {program} 0.1 & done; wait"
        ))
        .ok();
    let report = sandbox.report(&["--by", "rank"]);
    assert_eq!((report.status(), report.rows().len()), ("partial", 3));
    assert!(
        report.warnings().contains("rank 2"),
        "{}",
        report.warnings()
    );
}

#[test]
fn open_mpis_ranks_join_though_only_some_are_in_a_slurm_step() {
    let sandbox = sandbox!();
    let job = "export SLURM_JOB_ID=7 OMPI_COMM_WORLD_SIZE=2 PMIX_NAMESPACE=3141
        OMPI_COMM_WORLD_RANK=1 SLURM_STEP_ID=0 $PITOT record -q -o job true &&
        OMPI_COMM_WORLD_RANK=0 $PITOT record -o job true";
    sandbox.shell(job).ok().says("2 ranks");
    assert_eq!(sandbox.report(&["job"]).status(), "complete");
}

#[test]
fn hydras_jobs_are_told_apart_by_their_proxies() {
    let sandbox = sandbox!();
    for (port, rank) in [(4001, 0), (4002, 1), (4001, 1), (4002, 0)] {
        // A shell with a proxy's name and arguments, and a wrapper between it and pitot.
        let proxy = format!(
            "exec -a /usr/bin/hydra_pmi_proxy bash -c 'sh -c \"$PITOT record -q true; exit\"; exit' \
             --control-port node:{port} --proxy-id {rank}"
        );
        sandbox
            .shell(&format!("export PMI_SIZE=2 PMI_RANK={rank}; {proxy}"))
            .ok();
    }
    let results = sandbox.shell("ls").stdout;
    assert_eq!(results.lines().count(), 2);
    for result in results.lines() {
        assert_eq!(sandbox.report(&[result]).status(), "complete");
    }
}

#[test]
#[ignore = "needs Python, for a terminal"]
fn the_shell_of_srun_pty_is_no_rank_but_the_tasks_that_it_starts_are() {
    let sandbox = sandbox!();
    let script = "export SLURM_PTY_PORT=4000 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=0
        python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])' $PITOT record -q -o typed true
        setsid -w $PITOT record -q -o task true";
    sandbox.shell(script).ok();
    assert_eq!(sandbox.report(&["typed"]).status(), "complete");
    assert_eq!(sandbox.report(&["task"]).0["ranks"]["expected"], 4);
}
