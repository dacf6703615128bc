//! The options that any gRPC client may set on a call. grpcurl has no flag for one, and enforces the other itself.

use std::time::Duration;

use tonic::{Code, Request, Status, Streaming, client::Grpc, codec::CompressionEncoding, transport::Channel};
use tonic_prost::ProstCodec;

use crate::lab::{Gate, PATIENCE, Shop};

#[derive(prost::Message)]
struct WatchRequest {
    #[prost(string, tag = "1")]
    contract: String,
}

enum CallOption {
    Gzip,
    Deadline(Duration),
}

async fn watch(gate: &Gate, contract: &str, option: CallOption) -> Result<Streaming<()>, Status> {
    let channel = Channel::from_shared(format!("http://{}", gate.grpc)).unwrap().connect().await.unwrap();
    let mut client = Grpc::new(channel);
    let mut request = Request::new(WatchRequest { contract: contract.to_owned() });
    match option {
        CallOption::Deadline(deadline) => request.set_timeout(deadline),
        CallOption::Gzip => client = client.send_compressed(CompressionEncoding::Gzip),
    }
    client.ready().await.unwrap();
    let path = "/readygate.v1.Readiness/Watch".parse().unwrap();
    Ok(client.server_streaming(request, path, ProstCodec::default()).await?.into_inner())
}

#[tokio::test]
async fn a_compressed_request_is_answered_unless_it_inflates_past_the_limit() {
    let shop = Shop::new();
    let gate = shop.serve("");
    assert_eq!(watch(&gate, "shop@2", CallOption::Gzip).await.unwrap().message().await.unwrap(), Some(()));
    let refusal = watch(&gate, &"x".repeat(1 << 20), CallOption::Gzip).await.unwrap_err();
    assert_eq!(refusal.code(), Code::ResourceExhausted, "{refusal}");
}

#[tokio::test]
async fn a_stream_ends_at_its_deadline_and_gives_up_its_place() {
    let shop = Shop::new();
    let gate = shop.serve("");
    let mut replies = watch(&gate, "shop@2", CallOption::Deadline(Duration::from_secs(2))).await.unwrap();
    assert_eq!(replies.message().await.unwrap(), Some(()));
    let end = tokio::time::timeout(PATIENCE, async {
        loop {
            if let Err(status) = replies.message().await.map(Option::unwrap) {
                return status;
            }
        }
    });
    assert_eq!(end.await.unwrap().code(), Code::DeadlineExceeded);
    crate::lab::eventually("its place is free", || gate.metric(r#"in_use{resource="streams"}"#) == 0.0);
}
