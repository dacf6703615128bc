//! Runs the README's snippets, which `clients/splice-readme` puts in: `readme SERVER SECURE_SERVER RIGHT_URL WRONG_URL`.

use std::{convert::Infallible, error::Error, time::Duration};

use http::{Request, Response};
use readygate::{
    client::{Activation, Gate, GateLayer},
    verdict::Subject,
};
use sqlx::postgres::PgPoolOptions;
use tower::{Layer, ServiceExt, service_fn};

type Outcome = Result<(), Box<dyn Error>>;

#[tokio::main]
async fn main() -> Outcome {
    let server = &std::env::args().nth(1).ok_or("a server is needed")?;
    start(server).await?;
    let [open, closed] = ["shop@2", "other@1"].map(|contract| Gate::new([server], Subject::new(contract)));
    let (open, closed) = (open?, closed?);
    open.activation().await;
    println!("tower {} {}", status(&open).await, status(&closed).await);
    Ok(())
}

async fn start(server: &str) -> Outcome {
    // README
}

async fn serve(activation: &Activation) -> Outcome {
    println!("served");
    // A connection that is refused is only tried again, so it takes a timeout to tell.
    for (url, seconds) in std::env::args().skip(3).zip([30, 2]) {
        match query(activation, PgPoolOptions::new().acquire_timeout(Duration::from_secs(seconds)), &url).await {
            Ok(()) => println!("sqlx accepted"),
            Err(sqlx::Error::PoolTimedOut) => println!("sqlx refused"),
            Err(other) => return Err(other.into()),
        }
    }
    Ok(())
}

async fn query(activation: &Activation, options: PgPoolOptions, url: &str) -> sqlx::Result<()> {
    // README
    sqlx::query("TABLE shop.orders").execute(&pool).await.map(drop)
}

async fn status(gate: &Gate) -> u16 {
    let routes = service_fn(async |_: Request<()>| Ok::<_, Infallible>(Response::new(())));
    // README
    let Ok(response) = service.oneshot(Request::new(())).await;
    response.status().as_u16()
}
