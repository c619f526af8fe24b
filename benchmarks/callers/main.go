// Keeps a number of calls in flight, one query a call, and prints the rate and latencies as JSON.
package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"sort"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protojson"

	nw "example/gen/nearwise/v1"
)

var (
	protocol    = flag.String("protocol", "unary", "unary, stream or http")
	address     = flag.String("address", "", "host:port")
	path        = flag.String("path", "", "the HTTP path")
	callers     = flag.Int("callers", 1, "calls in flight")
	connections = flag.Int("connections", 1, "gRPC connections")
	seconds     = flag.Float64("seconds", 2, "how long to measure, after a quarter of that to settle")

	start, end time.Time
	lock       sync.Mutex
	latencies  []float64
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// Notes a call that has ended, and says whether to make another.
func record(sent time.Time) bool {
	now := time.Now()
	if now.After(start) && now.Before(end) {
		lock.Lock()
		latencies = append(latencies, now.Sub(sent).Seconds())
		lock.Unlock()
	}
	return now.Before(end)
}

// Each caller has its own share of the queries, and waits for one answer before it asks again.
func closedLoop(queries int, connect func(caller int) func(query int)) {
	var group sync.WaitGroup
	for caller := 0; caller < *callers; caller++ {
		group.Add(1)
		go func(caller int) {
			defer group.Done()
			call := connect(caller)
			for query := caller; ; query += *callers {
				sent := time.Now()
				call(query % queries)
				if !record(sent) {
					return
				}
			}
		}(caller)
	}
	group.Wait()
}

func overHTTP(bodies [][]byte) {
	closedLoop(len(bodies), func(int) func(int) {
		conn := must(net.Dial("tcp", *address))
		reader := bufio.NewReader(conn)
		return func(query int) {
			must(fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\n"+
				"Content-Length: %d\r\n\r\n%s", *path, *address, len(bodies[query]), bodies[query]))
			response := must(http.ReadResponse(reader, nil))
			if body := must(io.ReadAll(response.Body)); response.StatusCode != 200 {
				log.Fatal(string(body))
			}
		}
	})
}

func overUnary(requests []*nw.SearchRequest) {
	var clients []nw.SearchServiceClient
	for len(clients) < *connections {
		clients = append(clients, nw.NewSearchServiceClient(must(grpc.Dial(*address, grpc.WithInsecure()))))
	}
	closedLoop(len(requests), func(caller int) func(int) {
		return func(query int) {
			must(clients[caller%len(clients)].Search(context.Background(), requests[query]))
		}
	})
}

func overStream(requests []*nw.SearchRequest) {
	conn := must(grpc.Dial(*address, grpc.WithInsecure()))
	stream := must(nw.NewConnectionServiceClient(conn).Multiplex(context.Background()))
	sent, query, message := make([]time.Time, *callers), 0, &nw.MultiplexRequest{}
	ask := func(tag uint32) {
		search := &nw.TaggedCall_Search{Search: requests[query%len(requests)]}
		message.Calls = append(message.Calls, &nw.TaggedCall{Tag: tag, Request: search})
		sent[tag], query = time.Now(), query+1
	}
	for tag := range sent {
		ask(uint32(tag))
	}
	for len(message.Calls) > 0 {
		must(0, stream.Send(message))
		message = &nw.MultiplexRequest{}
		for _, reply := range must(stream.Recv()).Replies {
			if reply.GetSearch() == nil {
				log.Fatal(reply)
			}
			if record(sent[reply.Tag]) {
				ask(reply.Tag)
			}
		}
	}
}

// Standard input has one request a line, as JSON.
func main() {
	flag.Parse()
	lines := bytes.Split(bytes.TrimSpace(must(io.ReadAll(os.Stdin))), []byte("\n"))
	var requests []*nw.SearchRequest
	for i := 0; i < len(lines) && *protocol != "http"; i++ {
		requests = append(requests, &nw.SearchRequest{})
		must(0, protojson.Unmarshal(lines[i], requests[i]))
	}
	length := time.Duration(*seconds * float64(time.Second))
	start = time.Now().Add(length / 4)
	end = start.Add(length)
	switch *protocol {
	case "http":
		overHTTP(lines)
	case "unary":
		overUnary(requests)
	case "stream":
		overStream(requests)
	}
	sort.Float64s(latencies)
	count := len(latencies)
	must(0, json.NewEncoder(os.Stdout).Encode(
		[]float64{float64(count) / *seconds, latencies[count/2], latencies[count*99/100]}))
}
