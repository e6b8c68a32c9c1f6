# %%
import duckdb

# %%
db = duckdb.connect()
db.execute("create table orders (placed varchar, total integer)")
db.executemany(
    "insert into orders values (?, ?)",
    [(f"2024-03-{day:02}", 5 * day) for day in range(1, 21)],
)

# %%
print(db.execute("select sum(total) from orders where placed > date '2024-03-10'").fetchall())
