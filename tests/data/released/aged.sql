-- How a long-lived database differs from shop.sql. shop-2.toml has these as alternatives.
ALTER INDEX shop.orders_customer_idx RENAME TO orders_by_customer;
ALTER TABLE shop.customers ADD legacy text, DROP CONSTRAINT customers_tier_check;
