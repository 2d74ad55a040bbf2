mod accounting;
mod crashes;
mod known_split;
mod limits;
mod names;
mod real_programs;
mod stacks;
mod wrapper;
