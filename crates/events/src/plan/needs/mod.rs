//! What each event asks of the machine's PMUs.

mod core_pmu;

use std::collections::{BTreeMap, HashMap};

use super::fit::{Need, fixed};
use crate::cpu::Vendor;
use crate::kernel::pmu::family_of;
use crate::kernel::watchpoint::EXECUTE;
use crate::{Catalogue, Encoding, Event, EventError, EventKind};
use core_pmu::CorePmu;

const IBS: &str = "ibs_op";

/// Events with the same domain can be members of one group.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Domain {
    Core,
    Uncore(String),
    /// AMD's instruction-based sampling, a PMU with one counter.
    Ibs,
    Watchpoints,
    /// Needs no counter, and so no company. The number is an event's index.
    Own(usize),
}

pub(super) struct Demand {
    pub needs: Vec<Need>,
    pub domain: Domain,
    /// The `slots` event whose group a top-down metric must be in.
    pub leader: Option<usize>,
    pub is_instructions: bool,
    pub is_pinned: bool,
    is_slots: bool,
}

pub(super) struct Model<'a> {
    pub events: &'a [Event],
    /// One for each event, and then one for `instructions`.
    pub demands: Vec<Demand>,
    /// The index of the `instructions` that runs are compared by, if the plan should make room.
    pub instructions: Option<usize>,
    pub taken: Vec<Need>,
    /// The events that are counted in every turn.
    pub pinned: Vec<usize>,
    pub in_words: Vec<String>,
    companion: Option<Event>,
}

impl<'a> Model<'a> {
    pub fn new(
        catalogue: &Catalogue,
        events: &'a [Event],
        multi_run: bool,
    ) -> Result<Self, Vec<EventError>> {
        let has_counters = || catalogue.has_core_pmu() || catalogue.machine.given_cpu.is_some();
        let companion =
            (multi_run && has_counters()).then(|| catalogue.look_up("instructions").ok());
        let companion = companion.flatten().map(|event| Event {
            name: "instructions".into(),
            ..event
        });
        let mut pmus = Pmus {
            catalogue,
            numbers: HashMap::new(),
            cores: BTreeMap::new(),
        };
        let all = events.iter().chain(&companion).enumerate();
        let mut model = Model {
            events,
            demands: all
                .map(|(index, event)| pmus.demand(index, event))
                .collect(),
            instructions: companion.is_some().then_some(events.len()),
            taken: pmus.cores.values().filter_map(CorePmu::watchdog).collect(),
            in_words: pmus.cores.values().map(CorePmu::in_words).collect(),
            pinned: Vec::new(),
            companion,
        };
        if !model.demands[..events.len()]
            .iter()
            .any(|demand| demand.domain == Domain::Core)
        {
            model.in_words.clear();
        }
        let mut errors = model.find_leaders();
        errors.extend(model.house_groups());
        model.spread_pins();
        if errors.is_empty() {
            Ok(model)
        } else {
            Err(errors)
        }
    }

    pub fn event(&self, index: usize) -> &Event {
        match &self.companion {
            Some(companion) if index == self.events.len() => companion,
            _ => &self.events[index],
        }
    }

    pub fn needs_of(&self, events: &[usize]) -> impl Iterator<Item = Need> {
        events
            .iter()
            .flat_map(|&event| self.demands[event].needs.iter().copied())
    }

    /// `events`, and the pinned ones that are not among them.
    pub fn beside_pinned(&self, events: &[usize]) -> Vec<usize> {
        let others = events
            .iter()
            .filter(|&&event| !self.demands[event].is_pinned);
        others.chain(&self.pinned).copied().collect()
    }

    /// One group for each home, with its leader first.
    pub fn groups_by_domain(&self, events: &[usize]) -> Vec<Vec<usize>> {
        self.groups_by(events, |event| &self.demands[event].domain)
    }

    /// The groups to open so that `events` are counted at once. Being pinned and sampling for the
    /// others are matters of a whole group, so such events take in no strangers.
    pub fn groups_of(&self, events: &[usize]) -> Vec<Vec<usize>> {
        self.groups_by(events, |event| {
            let demand = &self.demands[event];
            let leader = self.event(demand.leader.unwrap_or(event));
            let sampler = leader.group.filter(|_| leader.leader_samples);
            (&demand.domain, demand.is_pinned, sampler)
        })
    }

    fn groups_by<K: Ord>(&self, events: &[usize], key: impl Fn(usize) -> K) -> Vec<Vec<usize>> {
        let mut groups: BTreeMap<K, Vec<usize>> = BTreeMap::new();
        for &event in events {
            groups.entry(key(event)).or_default().push(event);
        }
        let sorted = |mut group: Vec<usize>| {
            group.sort_unstable_by_key(|&event| (!self.demands[event].is_slots, event));
            group
        };
        groups.into_values().map(sorted).collect()
    }

    /// What must be in a pinned event's group is pinned with it.
    fn spread_pins(&mut self) {
        let count = self.events.len();
        let mut news: Vec<usize> = (0..count).filter(|&e| self.demands[e].is_pinned).collect();
        while let Some(event) = news.pop() {
            self.pinned.push(event);
            let group = self.events[event].group;
            for other in 0..count {
                let is_tied = group.is_some() && group == self.events[other].group
                    || self.demands[other].leader == Some(event)
                    || self.demands[event].leader == Some(other);
                if is_tied && !std::mem::replace(&mut self.demands[other].is_pinned, true) {
                    news.push(other);
                }
            }
        }
        self.pinned.sort_unstable();
    }

    fn find_leaders(&mut self) -> Vec<EventError> {
        let slots = (0..self.events.len()).filter(|&index| self.demands[index].is_slots);
        let slots: Vec<usize> = slots.collect();
        let mut errors = Vec::new();
        for (event, demand) in self.events.iter().zip(&mut self.demands) {
            if demand.domain != Domain::Core || !event.is_topdown_metric() {
                continue;
            }
            // The leader's modes are the ones that count.
            let has_same_modes = |&index: &usize| {
                (self.events[index].user, self.events[index].kernel) == (event.user, event.kernel)
            };
            let fitting = slots.iter().copied().filter(has_same_modes);
            demand.leader = fitting.min_by_key(|&index| self.events[index].group != event.group);
            if demand.leader.is_none() {
                errors.push(
                    EventError::new(format!("{} cannot be counted without slots", event.name))
                        .note("the CPU gives it as a share of `slots`, which must lead its group")
                        .help("add `slots` to the events, with the same `:u` or `:k`"),
                );
            }
        }
        errors
    }

    /// Moves the members of each `{…}` to the home of the one that needs a counter.
    fn house_groups(&mut self) -> Vec<EventError> {
        let mut groups: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for (index, event) in self.events.iter().enumerate() {
            (event.group)
                .filter(|_| !matches!(event.kind, EventKind::Time(_)))
                .inspect(|&group| groups.entry(group).or_default().push(index));
        }
        let mut errors = Vec::new();
        for mut members in groups.into_values() {
            members.sort_by_key(|&member| &self.demands[member].domain);
            let (host, domain) = (members[0], self.demands[members[0]].domain.clone());
            let is_stranger = |&&member: &&usize| {
                let own = &self.demands[member].domain;
                *own != domain && matches!(own, Domain::Uncore(_) | Domain::Ibs)
            };
            if let Some(&stranger) = members.iter().find(is_stranger) {
                let (a, b) = (&self.events[host].name, &self.events[stranger].name);
                errors.push(
                    EventError::new(format!("{a} and {b} cannot be in one group"))
                        .note("they belong to different PMUs, and the kernel groups events of one")
                        .help("leave out the braces; different PMUs count at the same time anyway"),
                );
            }
            members
                .iter()
                .for_each(|&member| self.demands[member].domain = domain.clone());
        }
        errors
    }
}

/// Numbers the PMUs as it meets them.
struct Pmus<'a> {
    catalogue: &'a Catalogue,
    numbers: HashMap<String, usize>,
    cores: BTreeMap<usize, CorePmu<'a>>,
}

impl Pmus<'_> {
    fn number(&mut self, name: &str) -> usize {
        let next = self.numbers.len();
        *self.numbers.entry(name.to_owned()).or_insert(next)
    }

    fn demand(&mut self, index: usize, event: &Event) -> Demand {
        let (catalogue, machine) = (self.catalogue, &self.catalogue.machine);
        let mut demand = Demand {
            needs: Vec::new(),
            domain: Domain::Own(index),
            leader: None,
            is_instructions: false,
            is_pinned: event.pinned,
            is_slots: false,
        };
        for encoding in &event.encodings {
            let name = encoding.pmu.as_str();
            match event.kind {
                EventKind::Watchpoint => {
                    // Arm has registers of another kind for instructions.
                    let is_apart =
                        encoding.breakpoint_type == EXECUTE && machine.vendor() == Vendor::Arm;
                    let (name, counters) = if is_apart {
                        ("code", 0x3f)
                    } else {
                        (name, 0xf)
                    };
                    let pmu = self.number(name);
                    demand.needs.push(Need {
                        pmu,
                        counters,
                        ..Need::default()
                    });
                    demand.domain = Domain::Watchpoints;
                }
                EventKind::Uncore => {
                    demand
                        .needs
                        .extend(uncore_need(self.number(name), encoding));
                    demand.domain = Domain::Uncore(family_of(name).to_owned());
                }
                EventKind::Hardware if goes_to_ibs(catalogue, event, encoding) => {
                    demand.needs.push(Need {
                        pmu: self.number(IBS),
                        counters: 1,
                        ..Need::default()
                    });
                    demand.domain = Domain::Ibs;
                }
                EventKind::Hardware if catalogue.is_core_pmu(name) => {
                    let number = self.number(name);
                    let pmu = self.cores.entry(number);
                    let pmu = pmu.or_insert_with(|| CorePmu::new(catalogue, name, number));
                    demand.needs.extend(pmu.needs(event, encoding));
                    demand.domain = Domain::Core;
                    demand.is_slots |= pmu.is_slots(encoding);
                    demand.is_instructions = pmu.is_instructions(encoding)
                        && event.precise == 0
                        && !event.privilege_was_given
                        && event.encodings.len() == machine.core_pmus().len();
                }
                _ => {}
            }
        }
        demand
    }
}

/// The kernel hands AMD's precise cycles and retired ops to IBS.
fn goes_to_ibs(catalogue: &Catalogue, event: &Event, encoding: &Encoding) -> bool {
    let has_twin = match encoding.is_generic {
        true => encoding.generic_hardware() == Some(0),
        false => matches!(encoding.config, 0x76 | 0xc1),
    };
    let is_precise = event.precise > 0 || event.precise_max;
    let is_amds = catalogue.machine.vendor() == Vendor::Amd && catalogue.is_core_pmu(&encoding.pmu);
    encoding.pmu == IBS || is_amds && is_precise && has_twin
}

/// `None` on the PMUs where every event has a counter of its own.
fn uncore_need(pmu: usize, encoding: &Encoding) -> Option<Need> {
    let name = family_of(&encoding.pmu);
    let always_counting = ["power", "cstate", "free_running", "i915"];
    let general = match name {
        _ if always_counting.iter().any(|word| name.contains(word)) => return None,
        "uncore" => 0xff,
        "amd_l3" => 0x3f,
        "uncore_ubox" | "uncore_arb" | "uncore_irp" => 0x3,
        _ => 0xf,
    };
    let is_intel = name.starts_with("uncore");
    Some(Need {
        pmu,
        counters: match encoding.config {
            0xff if is_intel => fixed(0),
            _ => encoding
                .constraints
                .general
                .filter(|mask| *mask != 0)
                .unwrap_or(general),
        },
        // A box's counters share its filter.
        registers: u64::from(is_intel && encoding.config1 != 0),
        value: encoding.config1,
        is_alone: false,
    })
}
