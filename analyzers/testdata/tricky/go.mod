module tricky

go 1.26
