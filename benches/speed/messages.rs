//! The few fields of each server's messages that the client uses. It skips the rest undecoded.

pub mod readygate {
    /// Of `Check`, `Watch` and `Explain` alike.
    #[derive(prost::Message)]
    pub struct Request {
        #[prost(string, tag = "1")]
        pub contract: String,
        #[prost(string, tag = "2")]
        pub role: String,
    }

    #[derive(prost::Message)]
    pub struct CheckResponse {
        #[prost(message, required, tag = "1")]
        pub verdict: Verdict,
    }

    #[derive(prost::Message)]
    pub struct WatchResponse {
        #[prost(message, required, tag = "1")]
        pub verdict: Verdict,
        #[prost(message, optional, tag = "2")]
        pub lease: Option<Lease>,
    }

    #[derive(prost::Message)]
    pub struct Verdict {
        #[prost(bool, tag = "1")]
        pub ready: bool,
        #[prost(uint64, tag = "7")]
        pub revision: u64,
        #[prost(uint64, tag = "8")]
        pub closings: u64,
    }

    #[derive(prost::Message)]
    pub struct Lease {
        #[prost(uint64, tag = "1")]
        pub request_micros: u64,
        #[prost(uint64, tag = "3")]
        pub ends_micros: u64,
    }

    #[derive(prost::Message)]
    pub struct ExplainResponse {
        #[prost(message, required, tag = "1")]
        pub explanation: Explanation,
    }

    #[derive(prost::Message)]
    pub struct Explanation {
        #[prost(message, repeated, tag = "5")]
        pub transitions: Vec<Transition>,
    }

    #[derive(prost::Message)]
    pub struct Transition {
        #[prost(uint64, tag = "1")]
        pub unix_micros: u64,
        #[prost(message, required, tag = "2")]
        pub verdict: Verdict,
    }
}

pub mod etcd {
    #[derive(prost::Message)]
    pub struct PutRequest {
        #[prost(string, tag = "1")]
        pub key: String,
        #[prost(bytes, tag = "2")]
        pub value: Vec<u8>,
    }

    #[derive(prost::Message)]
    pub struct WatchRequest {
        #[prost(message, required, tag = "1")]
        pub create_request: WatchCreateRequest,
    }

    #[derive(prost::Message)]
    pub struct WatchCreateRequest {
        #[prost(string, tag = "1")]
        pub key: String,
    }

    #[derive(prost::Message)]
    pub struct WatchResponse {
        #[prost(uint64, tag = "2")]
        pub watch_id: u64,
        #[prost(bool, tag = "3")]
        pub created: bool,
        /// A list, whose items merge here so that the last wins.
        #[prost(message, required, tag = "11")]
        pub event: Event,
    }

    #[derive(prost::Message)]
    pub struct Event {
        #[prost(message, required, tag = "2")]
        pub pair: KeyValue,
    }

    #[derive(prost::Message)]
    pub struct KeyValue {
        #[prost(bytes = "bytes", tag = "5")]
        pub value: bytes::Bytes,
    }
}
