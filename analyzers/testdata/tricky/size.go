package main

type user struct {
	id   int
	name string
}

func sizes() {
	for _, items := range [][]string{nil, {}, words} {
		for _, f := range []func([]string) []string{
			filtered, skipping, sharesCapacity, keepsPointer, calledUnseen,
		} {
			show(f(items))
		}
		show(staysNil(items), staysEmpty(items), namedResult(items), recovered(items), byIndex(items))
		show(stopsEarly(items), boundAfterward(items), shadowedMake(items))
		show(index(items), distinct(items), counts(items), generic(items))
	}
	show(counted(-1), counted(0), counted(3), countedEmpty(-1), countedEmpty(2), checkedCount(1<<62), byID([]user{{1, "a"}}), lastIndex([]int16{1, 1}))
	show(nilHolder(nil), runes("ſé"))
	try(func() { untrusted(1<<62, words) })
}

func staysNil(items []string) []string {
	var out []string
	for _, item := range items {
		out = append(out, item) // want knownsize fix
	}
	return out
}

func calledUnseen(items []string) []string {
	var out []string
	for _, item := range items {
		out = append(out, item) // want knownsize advice
	}
	return out
}

func staysEmpty(items []string) []string {
	out := []string{}
	for _, item := range items {
		out = append(out, item) // want knownsize fix
	}
	return out
}

func namedResult(items []string) (out []string) {
	for _, item := range items {
		out = append(out, item) // want knownsize fix
	}
	return
}

func recovered(items []string) (out []string) {
	defer func() { _ = recover() }()
	for _, item := range items {
		out = append(out, item[:99]) // want knownsize advice
	}
	return
}

func byIndex(items []string) []string {
	out := make([]string, 0)
	for i := 0; i < len(items); i++ {
		out = append(out, items[i]) // want knownsize fix
	}
	return out
}

func filtered(items []string) []string {
	var out []string
	for _, item := range items {
		if item == "" {
			out = append(out, item)
		}
	}
	return out
}

func skipping(items []string) []string {
	var out []string
	for _, item := range items {
		switch {
		case item != "":
			continue
		}
		out = append(out, item)
	}
	return out
}

func stopsEarly(items []string) (out []string) {
	for _, item := range items {
		if item != "" {
			return
		}
		out = append(out, item) // want knownsize advice
	}
	return
}

func sharesCapacity(items []string) []string {
	var out []string
	for _, item := range items {
		out = append(out, item) // want knownsize advice
	}
	a, _ := append(out, "a"), append(out, "b")
	return a
}

func keepsPointer(items []string) []string {
	var out []string
	for _, item := range items {
		out = append(out, item) // want knownsize advice
	}
	if len(out) > 0 {
		head := &out[0]
		out = append(out, "more")
		*head = "changed"
	}
	return out
}

func boundAfterward(items []string) []string {
	out := []string{}
	rest := items[len(items)/2:]
	for _, item := range rest {
		out = append(out, item) // want knownsize advice
	}
	return out
}

func shadowedMake(items []string) []string {
	len := func([]string) int { return 1 }
	var out []string
	for _, item := range items {
		out = append(out, item) // want knownsize advice
	}
	return out[len(nil)-1:]
}

func counted(n int) []int {
	var out []int
	for i := range n {
		out = append(out, i) // want knownsize fix
	}
	return out
}

func countedEmpty(n int) []int {
	out := []int{}
	for i := 0; i < n; i++ {
		out = append(out, i) // want knownsize fix
	}
	return out
}

func checkedCount(n int) []int {
	out := []int{}
	if n > 100 {
		return out
	}
	for i := range n {
		out = append(out, i)
	}
	return out
}

func untrusted(n int, items []string) (out []string) {
	for i := range n {
		show(i)
		out = append(out, items[i]) // want knownsize advice
	}
	return out
}

type holder struct{ items []string }

func nilHolder(h *holder) map[int]string {
	m := map[int]string{}
	if h == nil {
		return nil
	}
	for i, item := range h.items {
		m[i] = item // want knownsize advice
	}
	return m
}

func runes(s string) (out []rune) {
	for _, r := range s {
		out = append(out, r)
	}
	return out
}

func index(items []string) map[string]int {
	m := make(map[string]int)
	for i, item := range items {
		m[item] = i // want knownsize fix
	}
	return m
}

func byID(users []user) map[int]user {
	m := map[int]user{}
	for _, u := range users {
		m[u.id] = u // want knownsize fix
	}
	return m
}

func lastIndex(codes []int16) map[int16]int {
	m := map[int16]int{}
	for i, code := range codes {
		m[code] = i // want knownsize advice
	}
	return m
}

func distinct(items []string) map[string]bool {
	m := map[string]bool{}
	for _, item := range items {
		m[item] = true // want knownsize advice
	}
	return m
}

func counts(items []string) map[string]int {
	m := map[string]int{}
	for _, item := range items {
		m[item] = m[item] + 1
	}
	return m
}

func generic[T comparable](items []T) map[T]int {
	m := map[T]int{}
	for i, item := range items {
		m[item] = i // want knownsize advice
	}
	return m
}
