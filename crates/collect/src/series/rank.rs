//! Learns from a launcher's environment that this recorder is one rank of a job.

use std::{env, fs, iter};

use pitot_result::Rank;

use crate::host;

/// The variables of one launcher. Of each list, the first that is set counts.
struct Launcher {
    rank: &'static str,
    size: &'static [&'static str],
    size_on_this_machine: &'static [&'static str],
    /// Each set is the same in all the ranks of a job, and tells it from other jobs. It is set if
    /// its first variable is.
    job: &'static [&'static [&'static str]],
}

/// Not a variable: the address of the `mpiexec` of MPICH's Hydra, which exports no id.
const HYDRA_SERVER: &str = "hydra --control-port";
/// Not a variable either: set if this process is in the terminal that `srun --pty` gave it.
const SLURM_TERMINAL: &str = "srun --pty";
/// Nor this: Flux tells no node's number of tasks, so this is their mean, rounded up.
const FLUX_TASKS_PER_NODE: &str = "flux tasks per node";
/// An id is unique within one instance of Flux, and each batch job is an instance.
const FLUX_JOB: &[&str] = &["FLUX_JOB_ID", "FLUX_JOB_ID_PATH"];
const SLURM_STEP: &[&str] = &["SLURM_STEP_ID", "SLURM_JOB_ID", "SLURM_RESTART_COUNT"];
/// As in `4(x3),2`.
const SLURM_TASKS_PER_NODE: &str = "SLURM_STEP_TASKS_PER_NODE";

/// The MPI libraries come before Slurm. Under `mpirun`, Slurm's variables are those of a daemon,
/// and so differ between nodes, or are missing where `ssh` started it.
const LAUNCHERS: [Launcher; 8] = [
    Launcher {
        rank: "OMPI_COMM_WORLD_RANK",
        size: &["OMPI_COMM_WORLD_SIZE"],
        size_on_this_machine: &["OMPI_COMM_WORLD_LOCAL_SIZE"],
        // Before Open MPI 5, a job's number has only 16 bits of its own.
        job: &[
            &[
                "OMPI_MCA_ess_base_jobid",
                "OMPI_MCA_orte_precondition_transports",
            ],
            &["PMIX_NAMESPACE"],
        ],
    },
    Launcher {
        rank: "MV2_COMM_WORLD_RANK",
        size: &["MV2_COMM_WORLD_SIZE"],
        size_on_this_machine: &["MV2_COMM_WORLD_LOCAL_SIZE"],
        job: &[&["MPIRUN_ID"], &[HYDRA_SERVER], SLURM_STEP],
    },
    // It may set PMI_RANK or PMIX_RANK too.
    Launcher {
        rank: "PALS_RANKID",
        size: &["PMI_SIZE"],
        size_on_this_machine: &["PALS_LOCAL_SIZE", "PMI_LOCAL_SIZE"],
        job: &[&["PALS_APID"], SLURM_STEP, &["PBS_JOBID"]],
    },
    Launcher {
        rank: "PMI_RANK",
        size: &["PMI_SIZE"],
        size_on_this_machine: &[
            "MPI_LOCALNRANKS",
            "PMI_LOCAL_SIZE",
            FLUX_TASKS_PER_NODE,
            SLURM_TASKS_PER_NODE,
        ],
        job: &[
            &["I_MPI_HYDRA_UUID"],
            &[HYDRA_SERVER],
            FLUX_JOB,
            &["PMI_JOBID"],
            &["PMI_KVSNAME"],
            SLURM_STEP,
            &["PBS_JOBID"],
        ],
    },
    // Hydra's `-pmi-port`.
    Launcher {
        rank: "PMI_ID",
        size: &[],
        size_on_this_machine: &["MPI_LOCALNRANKS"],
        job: &[&["I_MPI_HYDRA_UUID"], &[HYDRA_SERVER]],
    },
    Launcher {
        rank: "PMIX_RANK",
        size: &["SLURM_STEP_NUM_TASKS"],
        size_on_this_machine: &[SLURM_TASKS_PER_NODE],
        job: &[&["PMIX_NAMESPACE"], SLURM_STEP],
    },
    // With `-o pmi=off`.
    Launcher {
        rank: "FLUX_TASK_RANK",
        size: &["FLUX_JOB_SIZE"],
        size_on_this_machine: &[FLUX_TASKS_PER_NODE],
        job: &[FLUX_JOB],
    },
    Launcher {
        rank: "SLURM_PROCID",
        size: &["SLURM_STEP_NUM_TASKS"],
        size_on_this_machine: &[SLURM_TASKS_PER_NODE],
        job: &[SLURM_STEP],
    },
];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct JobRank {
    pub rank: Rank,
    pub job: String,
    pub(crate) on_this_machine: usize,
}

impl JobRank {
    /// `None` outside a job, and in a job of one.
    pub fn from_environment() -> Option<Self> {
        Self::read(|name| match name {
            HYDRA_SERVER => hydra_server(),
            SLURM_TERMINAL => (env::var("SLURM_PTY_PORT").ok()).filter(|_| has_terminal()),
            _ => env::var(name).ok(),
        })
    }

    fn read(variable: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let number = |name| variable(name)?.parse::<u32>().ok();
        let variable = |name: &str| match name {
            FLUX_TASKS_PER_NODE => {
                let nodes = number("FLUX_JOB_NNODES")?.max(1);
                Some(number("FLUX_JOB_SIZE")?.div_ceil(nodes).to_string())
            }
            _ => variable(name),
        };
        let (launcher, index) = LAUNCHERS
            .iter()
            .find_map(|launcher| Some((launcher, variable(launcher.rank)?.parse().ok()?)))?;
        // Another PMIx launcher inside an allocation leaves Slurm's figures about its daemons.
        let is_foreign_to_slurm = launcher.rank == "PMIX_RANK"
            && variable("PMIX_NAMESPACE").is_some_and(|name| !name.starts_with("slurm."));
        let largest = |names: &[&str]| {
            let list = names.iter().find_map(|name| variable(name))?;
            let numbers = list
                .split(',')
                .filter_map(|item| item.split('(').next()?.parse::<u32>().ok());
            numbers.max().filter(|_| !is_foreign_to_slurm)
        };
        let of = largest(launcher.size);
        // A batch script has a task's variables too, but not those of a step.
        if of == Some(1) || (launcher.rank == "SLURM_PROCID" && of.is_none()) {
            return None;
        }
        let is_set = |names: &&&[&str]| variable(names[0]).is_some();
        let names = launcher.job.iter().find(is_set).copied();
        // The shell of `srun -n 4 --pty bash` is task 0, but what is typed there runs in no other.
        let is_slurms = match launcher.rank {
            "PMI_RANK" => names == Some(&["PMI_JOBID"]),
            "PMIX_RANK" => !is_foreign_to_slurm,
            rank => rank == "SLURM_PROCID",
        };
        if is_slurms && variable(SLURM_TERMINAL).is_some() {
            return None;
        }
        let identity: Vec<String> = (names.unwrap_or_default().iter())
            .map(|name| variable(name).unwrap_or_default())
            .collect();
        Some(Self {
            rank: Rank { index, of },
            // Hashed, since some are keys to the job's network.
            job: super::provenance::hash(identity.iter().map(String::as_bytes))[..12].to_owned(),
            on_this_machine: largest(launcher.size_on_this_machine).unwrap_or(1).max(1) as usize,
        })
    }
}

/// The tasks of a step that is started from such a shell inherit its variables, but no terminal.
fn has_terminal() -> bool {
    host::stat_numbers(std::process::id(), 7).is_some_and(|[device]| device != 0)
}

/// On each node a proxy starts the ranks, and its arguments say where `mpiexec` listens.
fn hydra_server() -> Option<String> {
    let parent = |pid: &u32| Some(host::task_stat(*pid)?.parent);
    let mut ancestors = iter::successors(parent(&std::process::id()), parent);
    ancestors.find_map(|pid| {
        let arguments = fs::read_to_string(format!("/proc/{pid}/cmdline")).ok()?;
        let mut words = arguments.split('\0');
        words.next().filter(|name| name.ends_with("pmi_proxy"))?;
        let address = words.skip_while(|word| *word != "--control-port").nth(1)?;
        Some(address.to_owned())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(environment: &str) -> Option<JobRank> {
        JobRank::read(|name| {
            environment
                .split(' ')
                .find_map(|pair| Some(pair.strip_prefix(name)?.strip_prefix('=')?.into()))
        })
    }

    #[test]
    fn a_batch_script_is_no_rank() {
        assert_eq!(read("SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_NTASKS=64"), None);
    }

    #[test]
    fn steps_of_one_slurm_job_are_different_jobs() {
        let task = |step, rank| {
            read(&format!("SLURM_JOB_ID=7 SLURM_STEP_ID={step} SLURM_PROCID={rank} SLURM_STEP_NUM_TASKS=14 SLURM_STEP_TASKS_PER_NODE=4(x3),2")).unwrap()
        };
        assert_eq!(
            (task(0, 3).rank, task(0, 3).on_this_machine),
            (
                Rank {
                    index: 3,
                    of: Some(14)
                },
                4
            )
        );
        assert_eq!(task(0, 3).job, task(0, 4).job);
        assert_ne!(task(0, 3).job, task(1, 3).job);
    }

    #[test]
    fn a_job_is_known_by_its_own_launchers_variables() {
        let daemons = [
            "",
            "SLURM_JOB_ID=7 PBS_JOBID=8",
            "SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_PROCID=1 PMI_JOBID=7.0",
        ];
        for launcher in [
            "OMPI_COMM_WORLD_RANK=1 PMIX_NAMESPACE=",
            "OMPI_COMM_WORLD_RANK=1 OMPI_MCA_ess_base_jobid=5 OMPI_MCA_orte_precondition_transports=",
            "MV2_COMM_WORLD_RANK=1 MPIRUN_ID=",
            "PALS_RANKID=1 PMI_RANK=1 PALS_APID=",
            "PMI_RANK=1 I_MPI_HYDRA_UUID=",
            "PMI_RANK=1 FLUX_JOB_ID=",
            "FLUX_TASK_RANK=1 FLUX_JOB_ID=",
            "FLUX_TASK_RANK=1 FLUX_JOB_ID=f2 FLUX_JOB_ID_PATH=",
            "PMIX_RANK=1 PMIX_NAMESPACE=",
        ] {
            let job = |id, daemon| read(&format!("{launcher}{id} {daemon}")).unwrap().job;
            for daemon in daemons {
                assert_eq!(job(1, daemon), job(1, ""), "{launcher} {daemon}");
                assert_ne!(job(1, daemon), job(2, daemon), "{launcher} {daemon}");
            }
        }
    }

    #[test]
    fn sizes_are_the_launchers_own() {
        let step = "SLURM_STEP_NUM_TASKS=2 SLURM_STEP_TASKS_PER_NODE=1(x2)";
        for (launcher, sizes) in [
            (
                "PALS_RANKID=3 PMI_RANK=3 PMI_SIZE=24 PALS_LOCAL_SIZE=12",
                (Some(24), 12),
            ),
            ("PALS_RANKID=3 PMIX_RANK=3 PALS_LOCAL_SIZE=12", (None, 12)),
            ("PMI_RANK=3 PMI_SIZE=8 MPI_LOCALNRANKS=4", (Some(8), 4)),
            (
                "PMI_RANK=3 PMI_SIZE=9 FLUX_JOB_SIZE=9 FLUX_JOB_NNODES=2",
                (Some(9), 5),
            ),
            (
                "FLUX_TASK_RANK=3 FLUX_JOB_SIZE=9 FLUX_JOB_NNODES=3",
                (Some(9), 3),
            ),
            ("PMI_ID=3 MPI_LOCALNRANKS=4", (None, 4)),
            ("PMIX_RANK=3 PMIX_NAMESPACE=prterun-node-9@1", (None, 1)),
            ("PMIX_RANK=1 PMIX_NAMESPACE=slurm.pmix.7.0", (Some(2), 1)),
        ] {
            let found = read(&format!("{launcher} {step}")).unwrap();
            assert_eq!((found.rank.of, found.on_this_machine), sizes, "{launcher}");
        }
    }

    #[test]
    fn mpirun_inside_an_allocation_is_believed_over_slurm() {
        let rank = read(
            "SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 OMPI_COMM_WORLD_RANK=9 OMPI_COMM_WORLD_SIZE=16",
        )
        .unwrap()
        .rank;
        assert_eq!(
            rank,
            Rank {
                index: 9,
                of: Some(16)
            }
        );
    }
}
