//! The first reading: all that must be known before the first sample can go into a result.

use pitot_ingest::record::Record;
use pitot_ingest::{AddressSource, Fields, Quirks};

use crate::container::Records;
use crate::header::{Header, TRACING_DATA};
use crate::spe::OPERATION;
use crate::stream::Stream;
use crate::tally::{RECORD_OVERHEAD, Tally};
use crate::translate::{self, Item, Translator};
use crate::{Fault, Input};

const ATTR: u32 = 64;
const EVENT_TYPE: u32 = 65;
const BUILD_ID: u32 = 67;
const EVENT_UPDATE: u32 = 78;
const FEATURE: u32 = 80;

const BLOCK_BYTES: usize = 1 << 20;
const MAX_RETAINED_BYTES: usize = 2 << 30;

pub(crate) struct Scan<'a> {
    pub header: Header,
    pub sources: Vec<Source<'a>>,
    pub tally: Tally,
    pub damage: Option<String>,
    /// The first and the last time, if the result gets the events of waits.
    pub waits: Option<(u64, u64)>,
}

pub(crate) struct Source<'a> {
    pub records: Records<'a>,
    pub blocks: Vec<Block>,
}

/// A run of records that goes to the ingest as one batch.
#[derive(Clone, Copy)]
pub(crate) struct Block {
    pub records: usize,
    /// The earliest time in this block and all that follow it in its file.
    pub earliest: u64,
}

impl<'a> Scan<'a> {
    pub fn of(input: &'a Input) -> Result<Self, Fault> {
        let contents = input.contents()?;
        let mut scan = Self {
            header: contents.header,
            sources: Vec::new(),
            tally: Tally::default(),
            damage: contents.damage,
            waits: None,
        };
        for records in contents.records {
            let blocks = scan.read(Stream::new(records.clone()))?;
            scan.sources.push(Source { records, blocks });
        }
        scan.header.spe.sort();
        scan.tally
            .events
            .resize(scan.header.attrs.len(), Default::default());
        if scan.tally.malformed_samples > 0 {
            let count = scan.tally.malformed_samples;
            scan.damage.get_or_insert(format!(
                "{count} of its samples fit none of the file's events, and are left out"
            ));
        }
        scan.waits = scan.tally.switches.span().and_then(Result::ok);
        scan.tally.times = scan.waits.or(scan.tally.times);
        if scan.tally.sampled_events().next().is_none() && scan.waits.is_none() {
            return Err(scan.damage.map_or(Fault::NoSamples, Fault::Damaged));
        }
        Ok(scan)
    }

    /// One for each sampled event, and then one for `load-latency` if any of them times loads.
    pub fn quirks(&self) -> Vec<Quirks> {
        let (by_attr, sampled) = (self.header.quirks(), || self.tally.sampled_events());
        let next = sampled().count() as u32;
        let mut all = Vec::from_iter(sampled().map(|event| {
            let tally = &self.tally.events[event];
            // `--call-graph dwarf` asks for addresses, whether the event has any or not.
            let addresses = by_attr[event].addresses.filter(|source| match source {
                AddressSource::Decoded => self.header.decodes_addresses,
                _ => tally.has_addresses,
            });
            Quirks {
                addresses,
                latency_event: addresses.and(tally.has_latencies.then_some(next)),
                ..by_attr[event]
            }
        }));
        let timed = all.iter().find(|own| own.latency_event.is_some());
        all.extend(timed.copied());
        all
    }

    fn read(&mut self, mut stream: Stream) -> Result<Vec<Block>, Fault> {
        const EMPTY: Block = Block {
            records: 0,
            earliest: u64::MAX,
        };
        let (mut blocks, mut block, mut block_bytes) = (Vec::new(), EMPTY, 0);
        let (mut translator, mut items) = (Translator::default(), 0);
        while let Some(record) = stream.next()? {
            if !self.read_into_header(record)? {
                translator.translate(&self.header, record, |item| {
                    items += 1;
                    if let Item::Timed(time, _) = item {
                        block.earliest = block.earliest.min(time);
                    }
                    // A wake-up may be reported from a thread that was not being recorded.
                    if let Item::Timed(_, Record::Sample(sample)) = &item
                        && self.header.tracepoint(sample.event).is_none()
                        && translate::kind(record) != OPERATION
                    {
                        self.tally.switches.add_running(sample.task);
                    }
                    self.tally.add(item, record);
                });
            }
            if self.header.spe_event().is_some() {
                let decoded = self.header.decoder.decode(record);
                (self.header.spe).note(record, decoded.map(|it| (it.time, it.record)));
            }
            if self.tally.retained_bytes + self.tally.switches.bytes() + self.header.spe.bytes
                > MAX_RETAINED_BYTES
            {
                return Err(Fault::OverLimit(
                    "its list of running processes takes more than 2 GiB",
                ));
            }
            block.records += 1;
            block_bytes += std::mem::take(&mut items).max(1) * (record.len() + RECORD_OVERHEAD);
            if let Some(formats) = stream.take_formats()? {
                self.header.add_feature(TRACING_DATA, &formats);
            }
            if block_bytes >= BLOCK_BYTES {
                blocks.push(std::mem::replace(&mut block, EMPTY));
                block_bytes = 0;
            }
        }
        blocks.push(block);
        let mut earliest = u64::MAX;
        for block in blocks.iter_mut().rev() {
            earliest = earliest.min(block.earliest);
            block.earliest = earliest;
        }
        self.damage = self.damage.take().or(stream.damage);
        Ok(blocks)
    }

    /// The pipe form has in records what the file form has in its header.
    fn read_into_header(&mut self, record: &[u8]) -> Result<bool, Fault> {
        let mut fields = Fields(&record[8..]);
        match translate::kind(record) {
            ATTR => {
                let size = Fields(fields.0)
                    .u64()
                    .map(|type_and_size| type_and_size >> 32);
                let attr = size.and_then(|size| fields.bytes(size));
                let attr =
                    attr.ok_or_else(|| Fault::Damaged("an event's record is too short".into()))?;
                self.header.add_attr(attr, fields.0)?;
            }
            EVENT_TYPE => self.header.add_event_types(fields.0),
            BUILD_ID => _ = self.header.add_build_id(&mut Fields(record)),
            EVENT_UPDATE => _ = self.header.update_event(fields),
            FEATURE => {
                _ = fields
                    .u64()
                    .map(|feature| self.header.add_feature(feature, fields.0))
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}
