//! The metrics as the text of `/metrics`.

use std::fmt;

use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, EncodeMetric, MetricEncoder, NoLabelSet, text::encode},
    metrics::MetricType,
    registry::Registry,
};

use super::values::MetricValues;
use crate::{
    monitor::{Metric, MetricKind},
    server::state::ServerState,
};

impl ServerState {
    pub(in crate::server) fn metrics(&self) -> Result<String, fmt::Error> {
        let (mut registry, mut text) = (Registry::default(), String::new());
        registry.register_collector(Box::new(MetricValues::of(self)));
        encode(&mut text, &registry).map(|()| text)
    }
}

impl Collector for MetricValues {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        for (metric, all_series) in &self.values {
            let name = metric.name();
            let mut family = encoder.encode_descriptor(&name, metric.description(), None, type_of(*metric))?;
            for (labels, value) in all_series {
                match metric.kind() {
                    MetricKind::Info => family.encode_info(labels)?,
                    kind if labels.is_empty() => encode_value(&mut family, kind, value)?,
                    kind => encode_value(&mut family.encode_family(labels)?, kind, value)?,
                }
            }
        }
        let (metric, name) = (Metric::ObservationDurationSeconds, Metric::ObservationDurationSeconds.name());
        let mut family = encoder.encode_descriptor(&name, metric.description(), None, type_of(metric))?;
        self.polls.iter().try_for_each(|(labels, histogram)| histogram.encode(family.encode_family(labels)?))
    }
}

fn encode_value(encoder: &mut MetricEncoder, kind: MetricKind, value: &f64) -> fmt::Result {
    match kind {
        MetricKind::Counter if value.fract() == 0.0 => {
            encoder.encode_counter::<NoLabelSet, _, u64>(&(*value as u64), None)
        }
        MetricKind::Counter => encoder.encode_counter::<NoLabelSet, _, f64>(value, None),
        _ => encoder.encode_gauge(value),
    }
}

fn type_of(metric: Metric) -> MetricType {
    match metric.kind() {
        MetricKind::Info => MetricType::Info,
        MetricKind::Gauge => MetricType::Gauge,
        MetricKind::Counter => MetricType::Counter,
        MetricKind::Histogram => MetricType::Histogram,
    }
}
