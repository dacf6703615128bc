-- sqlx 0.9.1
CREATE TABLE public._sqlx_migrations (
    version bigint NOT NULL,
    description text NOT NULL,
    installed_on timestamp with time zone DEFAULT now() NOT NULL,
    success boolean NOT NULL,
    checksum bytea NOT NULL,
    execution_time bigint NOT NULL
);
INSERT INTO public._sqlx_migrations VALUES (1, 'create items', '2026-12-31 09:18:26.189485+00', true, '\xb5a586176541eb10a1adbbeffd56fd7beecbca8a980adcc7467f7bed32dfde7c07e4a862954abbc77723f96cfb9588da', 2677453);
INSERT INTO public._sqlx_migrations VALUES (2, 'add note', '2026-12-31 09:18:26.193402+00', true, '\x2d2198bf6e4b9f07f27bed3e0b122a3de615735fe11f0953488dab8a5db8c619749c6b5c1fce423e26f04a507b64ecfe', 2150498);
ALTER TABLE ONLY public._sqlx_migrations
    ADD CONSTRAINT _sqlx_migrations_pkey PRIMARY KEY (version);
