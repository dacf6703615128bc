//! Keeps a stream from holding, for its whole life, a buffer as large as its first message.
//!
//! That message lists the contract's migrations, and with a few hundred it is nearly as large as all else that a
//! connection costs. tonic reuses its buffer whenever the earlier messages in it have been dropped, and otherwise starts
//! a new one of the size that it needs. So each message is held here until the next has been made.

use axum::{
    BoxError,
    body::{Body, Bytes, HttpBody},
    response::Response,
};
use http_body_util::BodyExt;

pub(in crate::server) fn prevent_buffer_reuse<B>(response: Response<B>) -> Response
where
    B: HttpBody<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
{
    let mut held = None;
    response.map(|body| {
        Body::new(body.map_frame(move |frame| {
            if let Some(message) = frame.data_ref() {
                held.replace(message.clone());
            }
            frame
        }))
    })
}

#[cfg(test)]
mod tests {
    use futures_util::{StreamExt, stream};
    use tonic::codec::{BufferSettings, EncodeBody};
    use tonic_prost::ProstEncoder;

    use super::*;

    #[tokio::test]
    async fn small_messages_move_out_of_the_buffer_of_a_large_one() {
        let sizes = [30_000].into_iter().chain([200; 400]);
        let messages = stream::iter(sizes).map(|size| Ok("x".repeat(size)));
        let encoder = ProstEncoder::new(BufferSettings::new(256, 1));
        let body = EncodeBody::new_server(encoder, messages, None, Default::default(), None);
        let mut body = prevent_buffer_reuse(Response::new(Body::new(body))).into_body();
        for _ in 0..400 {
            body.frame().await.unwrap().unwrap();
        }
        let last = body.frame().await.unwrap().unwrap().into_data().unwrap();
        drop(body);
        let mut buffer = last.try_into_mut().unwrap();
        buffer.clear();
        assert!(!buffer.try_reclaim(1000), "it has room for {} bytes", buffer.capacity());
    }
}
