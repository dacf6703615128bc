-- What the old build does with each table. Other tables' rows refer to the ids 1 and 2, but not to 3 and 4.
SELECT id, @columns FROM @table ORDER BY {id|code, id|body DESC, id|price, id};
SELECT id FROM @table WHERE code = '{c|b|c }' OR amount > 3 ORDER BY id;
SELECT count(*), sum(amount), avg(price), max(body) FROM @table;
SELECT id, amount / 2, round(amount), twice(amount), price * 3 FROM @table ORDER BY id;
SELECT id, upper(code), length(code), concat(code, body), replace(code, 'b', 'x'), strpos(code, 'b') FROM @table ORDER BY id;
SELECT id, describe(code), describe(body) FROM @table ORDER BY id;
SELECT id FROM @table ORDER BY id FOR UPDATE;

INSERT INTO @table (@columns) VALUES (@values) RETURNING id, @columns;
INSERT INTO @table (id, @required_columns) VALUES (7, @required_values) RETURNING id, @columns;
INSERT INTO @table (id, @required_columns) VALUES (7, @required_values), (8, @required_values);
INSERT INTO @table (id, @columns) VALUES (15, @values);
INSERT INTO @table (id, @columns) VALUES (5000, @values);
INSERT INTO @table (id, @columns) VALUES ({1|NULL}, @values);

INSERT INTO @table (id, @columns) VALUES (3, @values) ON CONFLICT (id) DO UPDATE SET amount = excluded.amount RETURNING id, amount;
INSERT INTO @table (id, @columns) VALUES ({3|7}, @values) ON CONFLICT ON CONSTRAINT @table_pkey DO NOTHING;
INSERT INTO @table (id, @columns) VALUES (7, @taken_values) ON CONFLICT DO NOTHING;

UPDATE @table SET amount = amount + 10 RETURNING id, amount;
UPDATE @table SET body = DEFAULT WHERE id = 3 RETURNING body;
UPDATE @table SET id = 9 WHERE id = {1|2};
UPDATE @table SET id = 15 WHERE id = 4;
DELETE FROM @table WHERE id = {1|2} RETURNING id;
DELETE FROM @table WHERE id > 2 RETURNING id;
TRUNCATE @table;
TRUNCATE @table CASCADE;
