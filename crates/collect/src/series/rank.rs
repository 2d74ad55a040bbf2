//! Learns from a launcher's environment that this recorder is one rank of a job.

use std::env;

use pitot_result::Rank;

/// The rank, the job's size, and its size on this machine. The MPI libraries come before Slurm,
/// because under `mpirun` Slurm's variables are those of a daemon.
const LAUNCHERS: [[&str; 3]; 6] = [
    [
        "OMPI_COMM_WORLD_RANK",
        "OMPI_COMM_WORLD_SIZE",
        "OMPI_COMM_WORLD_LOCAL_SIZE",
    ],
    [
        "MV2_COMM_WORLD_RANK",
        "MV2_COMM_WORLD_SIZE",
        "MV2_COMM_WORLD_LOCAL_SIZE",
    ],
    ["PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"],
    ["PALS_RANKID", "", "PALS_LOCAL_SIZE"],
    ["PMIX_RANK", "SLURM_STEP_NUM_TASKS", ""],
    ["SLURM_PROCID", "SLURM_STEP_NUM_TASKS", ""],
];

/// Each is the same in all the ranks of a job, and between them they tell jobs apart.
const JOB_VARIABLES: [&str; 10] = [
    "PMIX_NAMESPACE",
    "OMPI_MCA_ess_base_jobid",
    "OMPI_MCA_orte_precondition_transports",
    "PMI_JOBID",
    "PMI_KVSNAME",
    "I_MPI_HYDRA_UUID",
    "PALS_APID",
    "PBS_JOBID",
    "SLURM_JOB_ID",
    "SLURM_STEP_ID",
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
        Self::read(|name| env::var(name).ok())
    }

    fn read(variable: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let number = |name: &str| variable(name)?.parse::<u32>().ok();
        let [index, size, local] = LAUNCHERS
            .into_iter()
            .find(|[rank, ..]| number(rank).is_some())?;
        let rank = Rank {
            index: number(index)?,
            of: number(size),
        };
        // A batch script has a task's variables too, but not those of a step.
        if rank.of == Some(1) || (index == "SLURM_PROCID" && rank.of.is_none()) {
            return None;
        }
        // As in `4(x3),2`.
        let most_on_a_node = || {
            variable("SLURM_STEP_TASKS_PER_NODE")?
                .split(',')
                .filter_map(|node| node.split('(').next()?.parse().ok())
                .max()
        };
        let identity: Vec<String> = JOB_VARIABLES
            .into_iter()
            .map(|name| variable(name).unwrap_or_default())
            .collect();
        // Hashed, since some are keys to the job's network.
        let job = super::provenance::hash(identity.iter().map(String::as_bytes))[..12].to_owned();
        Some(Self {
            rank,
            job,
            on_this_machine: number(local).or_else(most_on_a_node).unwrap_or(1).max(1) as usize,
        })
    }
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
