-- What the old build does with views, functions and types.
SELECT id, amount, body FROM summary ORDER BY id;
UPDATE summary SET amount = {0|6} WHERE id = 3 RETURNING id, amount;
DELETE FROM summary WHERE id = 4 RETURNING id;
SELECT kind FROM kinds ORDER BY kind;
SELECT parent_id FROM parents ORDER BY parent_id;
SELECT parent_id, orders FROM totals ORDER BY parent_id;
SELECT id, body FROM all_notes ORDER BY id;
SELECT note_count();
SELECT twice(2), twice(1.5);
-- A driver sends most parameters with no type, as these literals have none.
SELECT twice('2');
SELECT describe('x'), upper('x'), abs('-1');
SELECT 'sad'::mood < 'glad', 100::score;
SELECT enum_range(NULL::mood);
SELECT 101::score;
TRUNCATE accounts, orders, notes;
