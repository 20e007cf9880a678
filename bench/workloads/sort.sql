select * from events order by bytes, ts
