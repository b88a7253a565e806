package service

import (
	"bytes"
	"fmt"
	"strconv"
	"sync"
)

// The login service finds sessions by user and by token. When a user logs in
// again, the faulty version forgets to take the old session out of one of the two.

// Users is how many people log in, again and again.
const Users = 5000

type session struct {
	token   string
	profile []byte
}

type sessionStore struct {
	mu      sync.Mutex
	byUser  map[int]string
	byToken map[string]*session
}

func newSession(n, user int) *session {
	return &session{token: fmt.Sprintf("%032x", n), profile: bytes.Repeat(fmt.Appendf(nil, "%08d", user), 512)}
}

var sessions *sessionStore

func (store *sessionStore) login(user int, s *session, dropOld bool) {
	store.mu.Lock()
	defer store.mu.Unlock()
	if dropOld {
		delete(store.byToken, store.byUser[user])
	}
	store.byUser[user], store.byToken[s.token] = s.token, s
}

func newLogin(variant Variant) worker {
	sessions = &sessionStore{byUser: map[int]string{}, byToken: map[string]*session{}}
	return func(n int) (uint64, error) {
		user := n % Users
		s := newSession(n, user)
		sessions.login(user, s, variant == LoginCured)
		// The page is ordinary garbage, which keeps the collector running.
		page := bytes.Repeat(s.profile, 7)
		return uint64(bytes.Count(page, []byte(strconv.Itoa(user)))), nil
	}
}
