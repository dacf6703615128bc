//! The metrics as OpenTelemetry's instruments. They are read only if an exporter has been set up.

use std::sync::{Arc, Mutex, Weak};

use opentelemetry::{KeyValue, global, metrics::AsyncInstrument};
use strum::VariantArray;

use super::values::MetricValues;
use crate::{
    model::lock::locked,
    monitor::{Metric, MetricKind},
    server::state::ServerState,
};

/// Each instrument is asked in turn, and takes its series from here. One that finds them taken has begun the next export.
struct Source {
    state: Weak<ServerState>,
    untaken: Mutex<MetricValues>,
}

/// Makes an instrument for each metric, but for the histogram, which the monitors record in themselves.
pub(in crate::server) fn export(state: &Arc<ServerState>) {
    let meter = global::meter("readygate");
    let source = Arc::new(Source { state: Arc::downgrade(state), untaken: Mutex::default() });
    for &metric in Metric::VARIANTS {
        let ((name, unit), source) = (metric.otlp_name_and_unit(), source.clone());
        let observe = move |instrument: &dyn AsyncInstrument<f64>| source.observe(metric, instrument);
        match metric.kind() {
            MetricKind::Counter => {
                let counter = meter.f64_observable_counter(name).with_unit(unit);
                counter.with_description(metric.description()).with_callback(observe).build();
            }
            MetricKind::Gauge | MetricKind::Info => {
                let gauge = meter.f64_observable_gauge(name).with_unit(unit);
                gauge.with_description(metric.description()).with_callback(observe).build();
            }
            MetricKind::Histogram => {}
        }
    }
}

impl Source {
    fn observe(&self, metric: Metric, instrument: &dyn AsyncInstrument<f64>) {
        let Some(state) = self.state.upgrade() else { return };
        let mut untaken = locked(&self.untaken);
        if !untaken.values.contains_key(&metric) {
            *untaken = MetricValues::of(&state);
            // A metric with no series now must not seem to have been taken.
            for metric in Metric::VARIANTS {
                untaken.values.entry(*metric).or_default();
            }
        }
        for (labels, value) in untaken.values.remove(&metric).unwrap_or_default() {
            instrument
                .observe(value, &Vec::from_iter(labels.into_iter().map(|(name, text)| KeyValue::new(name, text))));
        }
    }
}
