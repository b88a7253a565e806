package resp_test

import (
	"bufio"
	"fmt"
	"log"
	"strings"

	"github.com/gctriage/gctriage/resp"
)

func ExampleDecoder_Decode() {
	type Comment struct {
		Text  string `redis:"text"`
		Likes int    `redis:"likes"`
	}
	decoder, err := resp.NewDecoder[Comment]()
	if err != nil {
		log.Fatal(err)
	}

	// The reply to HGETALL, as go-redis's RawCmd holds it.
	raw := []byte("%2\r\n$4\r\ntext\r\n$5\r\nfirst\r\n$5\r\nlikes\r\n$2\r\n12\r\n")
	var comment Comment
	if _, err := decoder.Decode(raw, &comment); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%+v\n", comment)
	// Output: {Text:first Likes:12}
}

func ExampleDecoder_Read() {
	decoder, err := resp.NewDecoder[int]()
	if err != nil {
		log.Fatal(err)
	}

	conn := bufio.NewReader(strings.NewReader(":1\r\n$-1\r\n-ERR no such key\r\n$3\r\ntwo\r\n:3\r\n$9\r\ncut"))
	for {
		var n int
		err := decoder.Read(conn, &n)
		fmt.Println(n, err)
		if !resp.InStep(err) {
			break
		}
	}
	// Output:
	// 1 <nil>
	// 0 resp: null reply
	// 0 ERR no such key
	// 0 resp: cannot decode "two" into int: invalid syntax
	// 3 <nil>
	// 0 resp: unexpected EOF (no more replies can be read; close the connection)
}
