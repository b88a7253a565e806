//go:build unix

package main

import (
	"math/rand/v2"
	"reflect"
)

// A comment has 25 integers and 10 strings.
type comment struct {
	ID        int64  `redis:"id"`
	PostID    int64  `redis:"post_id"`
	ParentID  int64  `redis:"parent_id"`
	RootID    int64  `redis:"root_id"`
	AuthorID  int64  `redis:"author_id"`
	Likes     int64  `redis:"likes"`
	Dislikes  int64  `redis:"dislikes"`
	Replies   int64  `redis:"replies"`
	Reports   int64  `redis:"reports"`
	Shares    int64  `redis:"shares"`
	Views     int64  `redis:"views"`
	Floor     int64  `redis:"floor"`
	Depth     int64  `redis:"depth"`
	Status    int64  `redis:"status"`
	Flags     int64  `redis:"flags"`
	Level     int64  `redis:"level"`
	Score     int64  `redis:"score"`
	Rank      int64  `redis:"rank"`
	CreatedAt int64  `redis:"created_at"`
	UpdatedAt int64  `redis:"updated_at"`
	DeletedAt int64  `redis:"deleted_at"`
	PinnedAt  int64  `redis:"pinned_at"`
	RegionID  int64  `redis:"region_id"`
	AppID     int64  `redis:"app_id"`
	Version   int64  `redis:"version"`
	Text      string `redis:"text"`
	Author    string `redis:"author"`
	Avatar    string `redis:"avatar"`
	Title     string `redis:"title"`
	Language  string `redis:"language"`
	Country   string `redis:"country"`
	Device    string `redis:"device"`
	Source    string `redis:"source"`
	Topic     string `redis:"topic"`
	Signature string `redis:"signature"`
}

func randomComment(r *rand.Rand) comment {
	const words = "the quick brown fox jumps over the lazy dog and runs away"
	var c comment
	for _, field := range reflect.ValueOf(&c).Elem().Fields() {
		if field.CanInt() {
			field.SetInt(r.Int64N(1e9) >> r.IntN(24))
		} else {
			field.SetString(words[r.IntN(20):][:8+r.IntN(20)])
		}
	}
	return c
}
