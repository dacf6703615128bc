# From the project's root: docker build --file deploy/Dockerfile --tag readygate .

FROM rust:1.95-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target,sharing=locked \
    cargo build --locked --release --bins \
    && deploy/image/assemble target/release /image

# Only for the Compose file's set-up, which pipes `readygate grants` into psql.
FROM postgres:18-bookworm AS with-psql
COPY --from=build /image/usr/local/bin/ /usr/local/bin/
USER 999:999

FROM scratch
COPY --from=build /image/ /
ENV PATH=/usr/local/bin
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
EXPOSE 7432 7433
ENTRYPOINT ["readygate"]
CMD ["serve"]
