package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"
)

const (
	// Of each round of events, the first is a person, the next three are auctions, and the rest are bids.
	roundEvents, roundAuctions = 50, 3

	firstID       = 1000
	activePeople  = 1000 // Sellers and bidders are among the latest so many.
	openAuctions  = 100
	hotSpan       = 100  // One person and one auction in so many is hot, until the next is.
	shuffledSpan  = 1024 // Events are a millisecond apart, and out of order within so many.
	labels        = 10000
	filesPerTable = 2
)

var (
	// The day changes, and with it the part of the day, within the first minutes.
	firstEvent = time.Date(2026, 1, 1, 23, 58, 0, 0, time.UTC)

	givenNames  = []string{"Ada", "Bram", "Chen", "Dara", "Emil", "Farah", "Goran", "Hana", "Ivo", "Juno"}
	familyNames = []string{"Miller", "Weir", "Brook", "Ford", "Wheeler", "Lake", "Wells", "Marsh"}
	places      = [][2]string{{"Eugene", "OR"}, {"Boise", "ID"}, {"Fresno", "CA"}, {"Tacoma", "WA"}, {"Tucson", "AZ"}, {"Reno", "NV"}}
	hotChannels = []string{"Search", "Social", "Mail", "App"}
)

// generator makes up the events of an auction site.
type generator struct {
	*rand.Rand
	people, auctions int // How many there have been.
}

// writeEvents fills a folder for each table, under dir.
func writeEvents(dir string, events int, seed uint64) error {
	g := generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	var out tables
	person, auction, bid, label := out.create(dir, "person"), out.create(dir, "auction"), out.create(dir, "bid"), out.create(dir, "label")
	for n, shuffle := 0, 0; n < events && out.err == nil; n++ {
		if n%shuffledSpan == 0 {
			shuffle = g.IntN(shuffledSpan)
		}
		at, file := firstEvent.Add(time.Duration(n^shuffle)*time.Millisecond), n/roundEvents%filesPerTable
		switch place := n % roundEvents; {
		case place == 0:
			g.person(person[file], at)
		case place <= roundAuctions:
			g.auction(auction[file], at)
		default:
			g.bid(bid[file], at)
		}
	}
	for id := 0; id < labels && out.err == nil; id++ {
		writeLine(label[id%filesPerTable], `{"id":%d,"name":"%s"}`, id, g.letters(8))
	}
	return out.close()
}

func (g *generator) person(to io.Writer, at time.Time) {
	place := pick(g, places)
	writeLine(to, `{"id":%d,"name":"%s %s","email":"%s@%s.example","card":"%016d","city":"%s","state":"%s","ts":"%s","extra":"%s"}`,
		firstID+g.people, pick(g, givenNames), pick(g, familyNames), g.letters(7), g.letters(5), g.Int64N(1e16), place[0], place[1], stamp(at), g.padding(130))
	g.people++
}

func (g *generator) auction(to io.Writer, at time.Time) {
	opening, length := g.price(), time.Duration(1000+g.IntN(4000))*time.Millisecond
	writeLine(to, `{"id":%d,"item":"%s","description":"%s","initial_bid":%d,"reserve":%d,"ts":"%s","expires":"%s","seller":%d,"category":%d,"extra":"%s"}`,
		firstID+g.auctions, g.padding(12), g.padding(50), opening, opening+g.price(), stamp(at), stamp(at.Add(length)),
		g.recent(g.people, activePeople, 0.75), 10+g.IntN(5), g.padding(390))
	g.auctions++
}

func (g *generator) bid(to io.Writer, at time.Time) {
	channel, query := pick(g, hotChannels), ""
	if number := g.IntN(10000); g.IntN(2) == 0 {
		if channel = fmt.Sprint("channel-", number); number%10 != 0 {
			query = fmt.Sprint("&channel_id=", number)
		}
	}
	writeLine(to, `{"auction":%d,"bidder":%d,"price":%d,"channel":"%s","url":"https://auctions.example/%s/%s/%s/item.htm?query=1%s","ts":"%s","extra":"%s"}`,
		g.recent(g.auctions, openAuctions, 0.5), g.recent(g.people, activePeople, 0.75), g.price(), channel,
		g.letters(5), g.letters(5), g.letters(5), query, stamp(at), g.padding(68))
}

// recent returns the hot id, by the given chance, or else one of the latest. A few of those are still to come.
func (g *generator) recent(count, latest int, hotChance float64) int {
	const ahead = 10
	if g.Float64() < hotChance {
		return firstID + (count-1)/hotSpan*hotSpan
	}
	return firstID + count + ahead - 1 - g.IntN(min(count, latest)+ahead)
}

// price is as likely to have any number of digits from three to eight.
func (g *generator) price() int { return int(100 * math.Pow(10, 6*g.Float64())) }

// padding is within a fifth of a mean length.
func (g *generator) padding(mean int) []byte { return g.letters(mean - mean/5 + g.IntN(2*(mean/5)+1)) }

func (g *generator) letters(count int) []byte {
	letters := make([]byte, count)
	for i := range letters {
		letters[i] = 'a' + byte(g.IntN(26))
	}
	return letters
}

func pick[T any](g *generator, from []T) T { return from[g.IntN(len(from))] }

func stamp(at time.Time) string { return at.Format("2006-01-02 15:04:05.000") }

// writeLine leaves any error for the writer's Flush.
func writeLine(to io.Writer, format string, args ...any) {
	_, _ = fmt.Fprintf(to, format+"\n", args...)
}

// tables are files that are being written, and the first fault in making them.
type tables struct {
	files   []*os.File
	buffers []*bufio.Writer
	err     error
}

func (t *tables) create(dir, table string) []*bufio.Writer {
	t.err = errors.Join(t.err, os.MkdirAll(filepath.Join(dir, table), 0o755))
	for part := range filesPerTable {
		file, err := os.Create(filepath.Join(dir, table, fmt.Sprintf("part-%d.json", part)))
		t.files, t.buffers, t.err = append(t.files, file), append(t.buffers, bufio.NewWriterSize(file, 1<<20)), errors.Join(t.err, err)
	}
	return t.buffers[len(t.buffers)-filesPerTable:]
}

func (t *tables) close() error {
	for i, file := range t.files {
		t.err = errors.Join(t.err, t.buffers[i].Flush(), file.Close())
	}
	return t.err
}
