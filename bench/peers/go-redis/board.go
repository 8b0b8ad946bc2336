// One leaderboard, in a Redis sorted set. Its items have no id or name, which would take a second lookup.
package main

import (
	"database/sql"
	"errors"
	"net/http"
	"strconv"

	"github.com/gin-gonic/gin"
	"github.com/gomodule/redigo/redis"
)

const boardKey = "board"

type score struct {
	InfoKey string `json:"info_key"`
	InfoNum int64  `json:"info_num"`
}

type ranking struct {
	Rank  int     `json:"rank,omitempty"`
	Total int     `json:"total,omitempty"`
	Items []score `json:"items"`
}

func (s *server) fillBoard() error {
	if s.board == "" {
		return nil
	}
	rows, err := s.db.Query("SELECT info_key, info_num FROM num_info WHERE info_key LIKE ?", s.board+"%")
	if err != nil {
		return err
	}
	defer rows.Close()
	for more := true; more; {
		args := []any{boardKey}
		for len(args) < 2000 && more {
			var row score
			if more = rows.Next(); more {
				if err := rows.Scan(&row.InfoKey, &row.InfoNum); err != nil {
					return err
				}
				args = append(args, row.InfoNum, row.InfoKey)
			}
		}
		if len(args) > 1 {
			if _, err := s.cache("ZADD", args...); err != nil {
				return err
			}
		}
	}
	return rows.Err()
}

func (s *server) scores(start, stop int) ([]score, error) {
	reply, err := redis.Values(s.cache("ZREVRANGE", boardKey, start, stop, "WITHSCORES"))
	if err != nil {
		return nil, err
	}
	items := make([]score, len(reply)/2)
	for i := range items {
		items[i].InfoKey, _ = redis.String(reply[2*i], nil)
		items[i].InfoNum, _ = redis.Int64(reply[2*i+1], nil)
	}
	return items, nil
}

func (s *server) top(c *gin.Context) {
	limit, _ := strconv.Atoi(c.DefaultQuery("limit", "100"))
	items, err := s.scores(0, limit-1)
	if err != nil {
		fail(c, err)
		return
	}
	c.JSON(http.StatusOK, ranking{Items: items})
}

// place takes one round trip.
func (s *server) place(key string) (ranking, error) {
	conn := s.redis.Get()
	defer conn.Close()
	_ = conn.Send("ZREVRANK", boardKey, key)
	_ = conn.Send("ZCARD", boardKey)
	_ = conn.Send("ZSCORE", boardKey, key)
	reply, err := redis.Values(conn.Do(""))
	if err != nil {
		return ranking{}, err
	}
	ahead, err := redis.Int(reply[0], nil)
	if errors.Is(err, redis.ErrNil) {
		err = sql.ErrNoRows
	}
	total, _ := redis.Int(reply[1], nil)
	value, _ := redis.Int64(reply[2], nil)
	return ranking{ahead + 1, total, []score{{key, value}}}, err
}

func (s *server) rank(c *gin.Context) {
	answer, err := s.place(c.Param("key"))
	if around, _ := strconv.Atoi(c.Query("around")); err == nil && around > 0 {
		start := answer.Rank - 1 - around
		if start < 0 {
			start = 0
		}
		answer.Items, err = s.scores(start, answer.Rank-1+around)
	}
	if err != nil {
		fail(c, err)
		return
	}
	c.JSON(http.StatusOK, answer)
}
