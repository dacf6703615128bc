-- The migration from shop-2.toml to shop-3.toml.
BEGIN;
ALTER TABLE shop.orders ADD gift boolean, DROP COLUMN note;
CREATE TABLE shop.coupons (code text PRIMARY KEY);
GRANT SELECT ON shop.coupons TO shop_app;
INSERT INTO shop.schema_migrations VALUES ('pg-0004-coupons', 'postgresql-main', 'postgresql', repeat('4', 64), 1700000000004);
UPDATE shop.schema_capabilities SET contract_version = 3, migration_id = 'pg-0004-coupons';
COMMIT;
