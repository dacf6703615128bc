-- sqlx 0.9.1
CREATE TABLE public._sqlx_migrations (
    version bigint NOT NULL,
    description text NOT NULL,
    installed_on timestamp with time zone DEFAULT now() NOT NULL,
    success boolean NOT NULL,
    checksum bytea NOT NULL,
    execution_time bigint NOT NULL
);
INSERT INTO public._sqlx_migrations VALUES (1, 'create items', '2026-12-31 09:18:26.623042+00', true, '\xb5a586176541eb10a1adbbeffd56fd7beecbca8a980adcc7467f7bed32dfde7c07e4a862954abbc77723f96cfb9588da', -1);
INSERT INTO public._sqlx_migrations VALUES (2, 'add note', '2026-12-31 09:18:26.623528+00', true, '\x2d2198bf6e4b9f07f27bed3e0b122a3de615735fe11f0953488dab8a5db8c619749c6b5c1fce423e26f04a507b64ecfe', -1);
INSERT INTO public._sqlx_migrations VALUES (3, 'index note', '2026-12-31 09:18:26.646365+00', true, '\xe3b1facce976bf57e106e8bf37d1a41403897ae98b28f5daae0095d5dc71272b5348e57d0b1050925ce1892acf66bf68', 1989457);
ALTER TABLE ONLY public._sqlx_migrations
    ADD CONSTRAINT _sqlx_migrations_pkey PRIMARY KEY (version);
