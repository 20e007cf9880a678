select * from events join users on "user" = id order by "user", ts
