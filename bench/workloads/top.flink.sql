select window_start, url, n, place from (
  select *, row_number() over (partition by window_start, window_end order by n desc, url) as place
  from (
    select window_start, window_end, url, count(*) as n
    from table(tumble(table events, descriptor(ts), interval '1' minute))
    where status < 400
    group by window_start, window_end, url
  )
)
where place <= 10
