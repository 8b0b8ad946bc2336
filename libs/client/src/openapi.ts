// Generated from docs/openapi.json by `npm run openapi`.
export interface components {
    schemas: {
        IncrementOperation: {
            /** @description Why, for the history. */
            reason?: string;
            /** @description Expire after this long. An increment uses it only when it creates. */
            ttl_ms?: number;
            /** @description Make this a hold: as it expires, its value is added to the counter with this key. */
            returns_to?: string;
            /**
             * Format: bigint
             * @description The amount to add. It may be negative.
             * @default 1
             */
            by?: bigint;
            /**
             * Format: bigint
             * @description Refuse a fall to below this.
             */
            min?: bigint;
            /**
             * Format: bigint
             * @description Refuse a rise to above this.
             */
            max?: bigint;
            /**
             * @description Start a missing counter at 0.
             * @default false
             */
            create?: boolean;
            /**
             * @description What to do.
             * @enum {string}
             */
            op: "increment";
            /**
             * @description Unique, and compared byte for byte.
             * @example post:7:likes
             */
            info_key: string;
            /**
             * Format: bigint
             * @description Refuse unless the counter holds this value.
             */
            if_num?: bigint;
            /** @description Refuse unless the counter does not exist. */
            if_absent?: boolean;
        };
        SetOperation: {
            /** @description Why, for the history. */
            reason?: string;
            /** @description Expire after this long. An increment uses it only when it creates. */
            ttl_ms?: number;
            /** @description Make this a hold: as it expires, its value is added to the counter with this key. */
            returns_to?: string;
            /**
             * Format: bigint
             * @description A signed 64-bit integer, as a number or a decimal string.
             */
            info_num: bigint;
            /**
             * @description A label for people.
             * @example Likes
             */
            name?: string;
            /**
             * @description Leave an existing counter as it is unless the new value is greater, or less.
             * @enum {string}
             */
            only_if?: "greater" | "less";
            /** @description Remove the expiry. A hold ends, and keeps its units. */
            persist?: boolean;
            /**
             * @description What to do.
             * @enum {string}
             */
            op: "set";
            /**
             * @description Unique, and compared byte for byte.
             * @example post:7:likes
             */
            info_key: string;
            /**
             * Format: bigint
             * @description Refuse unless the counter holds this value.
             */
            if_num?: bigint;
            /** @description Refuse unless the counter does not exist. */
            if_absent?: boolean;
        };
        DeleteOperation: {
            /** @description Why, for the history. */
            reason?: string;
            /**
             * @description What to do.
             * @enum {string}
             */
            op: "delete";
            /**
             * @description Unique, and compared byte for byte.
             * @example post:7:likes
             */
            info_key: string;
            /**
             * Format: bigint
             * @description Refuse unless the counter holds this value.
             */
            if_num?: bigint;
            /** @description Refuse unless the counter does not exist. */
            if_absent?: boolean;
        };
        BatchIncrement: {
            /** @description Why, for the history. */
            reason?: string;
            /** @description Expire after this long. An increment uses it only when it creates. */
            ttl_ms?: number;
            /** @description Make this a hold: as it expires, its value is added to the counter with this key. */
            returns_to?: string;
            /**
             * Format: bigint
             * @description The amount to add. It may be negative.
             * @default 1
             */
            by?: bigint;
            /**
             * Format: bigint
             * @description Refuse a fall to below this.
             */
            min?: bigint;
            /**
             * Format: bigint
             * @description Refuse a rise to above this.
             */
            max?: bigint;
            /**
             * @description Start a missing counter at 0.
             * @default false
             */
            create?: boolean;
            /**
             * @description What to do.
             * @enum {string}
             */
            op: "increment";
            /**
             * @description Unique, and compared byte for byte.
             * @example post:7:likes
             */
            info_key: string;
            /**
             * Format: bigint
             * @description Refuse unless the counter holds this value.
             */
            if_num?: bigint;
            /** @description Refuse unless the counter does not exist. */
            if_absent?: boolean;
            /** @description Apply it this many times in a row, or until it is refused. */
            times?: number;
        };
        ProblemDetails: {
            /** @example about:blank */
            type: string;
            /** @example Not Found */
            title: string;
            /** @example 404 */
            status: number;
            /**
             * @description Stable; branch on this.
             * @example not_found
             */
            code: string;
            /** @description The cause, for people. */
            detail: string;
            /** @description The input that is wrong. */
            field?: string;
            /** @description The counter that the refusal is about. */
            info_key?: string;
            /**
             * Format: bigint
             * @description Its value when a bound or a condition failed; null if absent.
             */
            current?: bigint | null;
            /** @description The operation that failed a transaction, from 0. */
            operation_index?: number;
            /** @description What is left of a rate limit. */
            remaining?: number;
            /** @description Until the rate limit starts afresh. */
            reset_ms?: number;
            /** @description The time from which history is whole. */
            kept_from?: string;
            /** @description Finds a 5xx in the service's log. */
            request_id?: string;
        };
        CreateDto: {
            /** @description Why, for the history. */
            reason?: string;
            /** @description Expire after this long. An increment uses it only when it creates. */
            ttl_ms?: number;
            /** @description Make this a hold: as it expires, its value is added to the counter with this key. */
            returns_to?: string;
            /**
             * @description Unique, and compared byte for byte.
             * @example post:7:likes
             */
            info_key: string;
            /**
             * @description A label for people.
             * @default
             * @example Likes
             */
            name?: string;
            /**
             * Format: bigint
             * @description A signed 64-bit integer, as a number or a decimal string.
             * @default 0
             */
            info_num?: bigint;
        };
        NumInfo: {
            /**
             * Format: int64
             * @description Never reused.
             * @example 1
             */
            id: number;
            /** @example Likes */
            name: string;
            /** @example post:7:likes */
            info_key: string;
            /**
             * Format: bigint
             * @example 42
             */
            info_num: bigint;
            /**
             * Format: date-time
             * @description By the database's clock.
             */
            expires_at?: string;
            /** @description The counter that gets the value as this one expires. */
            returns_to?: string;
        };
        RankedCounter: {
            /**
             * Format: int64
             * @description Never reused.
             * @example 1
             */
            id: number;
            /** @example Likes */
            name: string;
            /** @example post:7:likes */
            info_key: string;
            /**
             * Format: bigint
             * @example 42
             */
            info_num: bigint;
            /**
             * Format: date-time
             * @description By the database's clock.
             */
            expires_at?: string;
            /** @description The counter that gets the value as this one expires. */
            returns_to?: string;
            /**
             * @description Only where `ties` was given.
             * @example 3
             */
            rank?: number;
        };
        CounterPage: {
            items: components["schemas"]["RankedCounter"][];
            /** @description Null on the last page. */
            next_cursor: string | null;
        };
        IncrementDto: {
            /** @description Why, for the history. */
            reason?: string;
            /** @description Expire after this long. An increment uses it only when it creates. */
            ttl_ms?: number;
            /** @description Make this a hold: as it expires, its value is added to the counter with this key. */
            returns_to?: string;
            /**
             * Format: bigint
             * @description The amount to add. It may be negative.
             * @default 1
             */
            by?: bigint;
            /**
             * Format: bigint
             * @description Refuse a fall to below this.
             */
            min?: bigint;
            /**
             * Format: bigint
             * @description Refuse a rise to above this.
             */
            max?: bigint;
            /**
             * @description Start a missing counter at 0.
             * @default false
             */
            create?: boolean;
        };
        SetDto: {
            /** @description Why, for the history. */
            reason?: string;
            /** @description Expire after this long. An increment uses it only when it creates. */
            ttl_ms?: number;
            /** @description Make this a hold: as it expires, its value is added to the counter with this key. */
            returns_to?: string;
            /**
             * Format: bigint
             * @description A signed 64-bit integer, as a number or a decimal string.
             */
            info_num: bigint;
            /**
             * @description A label for people.
             * @example Likes
             */
            name?: string;
            /**
             * @description Leave an existing counter as it is unless the new value is greater, or less.
             * @enum {string}
             */
            only_if?: "greater" | "less";
            /** @description Remove the expiry. A hold ends, and keeps its units. */
            persist?: boolean;
        };
        UpdateDto: {
            /** @description Why, for the history. */
            reason?: string;
            /** @description Expire after this long. An increment uses it only when it creates. */
            ttl_ms?: number;
            /** @description Make this a hold: as it expires, its value is added to the counter with this key. */
            returns_to?: string;
            /**
             * @description Unique, and compared byte for byte.
             * @example post:7:likes
             */
            info_key?: string;
            /**
             * @description A label for people.
             * @example Likes
             */
            name?: string;
            /**
             * Format: bigint
             * @description A signed 64-bit integer, as a number or a decimal string.
             */
            info_num?: bigint;
            /** @description Remove the expiry. A hold ends, and keeps its units. */
            persist?: boolean;
        };
        CounterRank: {
            /**
             * @description The best is 1.
             * @example 3
             */
            rank: number;
            /**
             * @description How many are ranked.
             * @example 120
             */
            total: number;
            /** @description The counter among its neighbours, best first. */
            items: components["schemas"]["RankedCounter"][];
        };
        CounterSum: {
            /**
             * Format: bigint
             * @description Exact, past 64 bits too.
             * @example 42
             */
            sum: bigint;
            /** @example 1 */
            count: number;
        };
        CounterItems: {
            /** @description In the order asked; null where there is no counter. */
            items: (components["schemas"]["NumInfo"] | null)[];
        };
        LookupDto: {
            /**
             * @description The keys.
             * @example [
             *       "post:7:likes"
             *     ]
             */
            key: string[];
        };
        WatchDto: {
            /**
             * @description The keys.
             * @example [
             *       "post:7:likes"
             *     ]
             */
            key: string[];
        };
        TransactionDto: {
            /** @description Why, for the history. */
            reason?: string;
            /** @description Applied in order, all or none. */
            operations: (components["schemas"]["IncrementOperation"] | components["schemas"]["SetOperation"] | components["schemas"]["DeleteOperation"])[];
        };
        BatchDto: {
            /** @description Why, for the history. */
            reason?: string;
            /** @description Applied in order, each on its own. */
            operations: (components["schemas"]["BatchIncrement"] | components["schemas"]["SetOperation"] | components["schemas"]["DeleteOperation"])[];
        };
        BatchError: {
            /** @example 409 */
            status: number;
            /** @example out_of_bounds */
            code: string;
            /** @description The cause, for people. */
            detail: string;
            /** @description The input that is wrong. */
            field?: string;
            info_key?: string;
            /** Format: bigint */
            current?: bigint | null;
        };
        BatchRefusal: {
            error: components["schemas"]["BatchError"];
            /** @description How many of its `times` came before that. */
            applied?: number;
            /** @description As the last of those left it. */
            counter?: components["schemas"]["NumInfo"];
        };
        BatchResults: {
            /** @description For each operation: its counter, null for a delete, or why it was refused. */
            results: ((components["schemas"]["NumInfo"] | components["schemas"]["BatchRefusal"]) | null)[];
        };
        CountersDeleted: {
            /** @example 1 */
            deleted: number;
            /**
             * @description Whether to call again.
             * @example false
             */
            more: boolean;
        };
        RuleDto: {
            /**
             * Format: bigint
             * @description No write may take a counter below this.
             */
            min?: bigint;
            /**
             * Format: bigint
             * @description No write may take a counter above this.
             */
            max?: bigint;
            /** @description The expiry of counters that are created without one. */
            ttl_ms?: number;
            /** @description Keep every change for this long. */
            history_days?: number;
        };
        PrefixRule: {
            /**
             * Format: bigint
             * @description No write may take a counter below this.
             */
            min?: bigint;
            /**
             * Format: bigint
             * @description No write may take a counter above this.
             */
            max?: bigint;
            /** @description The expiry of counters that are created without one. */
            ttl_ms?: number;
            /** @description Keep every change for this long. */
            history_days?: number;
            /** @example quota: */
            prefix: string;
        };
        RulePage: {
            items: components["schemas"]["PrefixRule"][];
            /** @description Null on the last page. */
            next_cursor: string | null;
        };
        HistoryItem: {
            /** Format: date-time */
            at: string;
            /** @enum {string} */
            op: "create" | "set" | "increment" | "update" | "delete" | "rename" | "expire" | "return" | "import";
            /**
             * Format: int64
             * @example 1
             */
            id: number;
            /** @example post:7:likes */
            info_key: string;
            /**
             * Format: bigint
             * @description What the value under this key changed by. It may pass 64 bits.
             * @example 1
             */
            by: bigint;
            /**
             * Format: bigint
             * @description The value afterwards; null where the counter left this key.
             */
            info_num: bigint | null;
            /** @description The API key's name. */
            actor: string | null;
            /** @description The write's own. A return has the key of its hold. */
            reason: string | null;
        };
        HistoryPage: {
            items: components["schemas"]["HistoryItem"][];
            /** @description Null on the last page, and never in a feed. */
            next_cursor: string | null;
        };
        SeriesBucket: {
            /**
             * Format: date-time
             * @description Its start, in `tz`.
             */
            at: string;
            /**
             * Format: bigint
             * @description The sum of the rises.
             * @example 1
             */
            added: bigint;
            /**
             * Format: bigint
             * @description The sum of the falls, as a positive number.
             * @example 1
             */
            removed: bigint;
        };
        Series: {
            items: components["schemas"]["SeriesBucket"][];
        };
        AcquireDto: {
            /** @description The lock frees itself after this long. */
            ttl_ms: number;
            /**
             * @description How long to wait for a held lock.
             * @default 0
             */
            wait_ms?: number;
        };
        Grant: {
            /** @description The secret that extends and releases the lock. */
            token: string;
            /** @description Greater than that of every earlier holder. */
            fence: number;
            /** @description The lock lasts at least `waited_ms` + `ttl_ms` from when the request was sent. */
            waited_ms: number;
        };
        ExtendDto: {
            /** @description As given when the lock was acquired. */
            token: string;
            /** @description Keep the lock for at least this long from now. */
            ttl_ms: number;
        };
        ReleaseDto: {
            /** @description As given when the lock was acquired. */
            token: string;
        };
        ConsumeDto: {
            /** @description How much one window allows. */
            limit: number;
            /** @description A window opens at the first call. Each length of window is counted apart. */
            window_ms: number;
            /**
             * @description How much this call takes. 0 only looks.
             * @default 1
             */
            cost?: number;
        };
        Allowance: {
            /** @description A call that is not allowed takes nothing. */
            allowed: boolean;
            /** @example 5 */
            limit: number;
            /** @example 4 */
            remaining: number;
            /**
             * @description Until the window ends.
             * @example 60000
             */
            reset_ms: number;
        };
        GetTallyOperation: {
            /**
             * @description What to do.
             * @enum {string}
             */
            op: "get";
            /**
             * @description Compared byte for byte.
             * @example online
             */
            name: string;
        };
        SetTallyOperation: {
            /**
             * Format: bigint
             * @description A signed 64-bit integer, as a number or a decimal string.
             */
            value: bigint;
            /** @description How long the tally lives from now. */
            ttl_ms: number;
            /**
             * @description Refuse if the tally exists.
             * @default false
             */
            if_absent?: boolean;
            /**
             * @description What to do.
             * @enum {string}
             */
            op: "set";
            /**
             * @description Compared byte for byte.
             * @example online
             */
            name: string;
        };
        AddTallyOperation: {
            /** @description Their sum is added. They may be negative. */
            amounts: bigint[];
            /** @description How long the tally lives, if this call creates it. */
            ttl_ms: number;
            /**
             * @description Restart the expiry of an existing tally too.
             * @default false
             */
            renew?: boolean;
            /**
             * @description What to do.
             * @enum {string}
             */
            op: "add";
            /**
             * @description Compared byte for byte.
             * @example online
             */
            name: string;
        };
        DeleteTallyOperation: {
            /**
             * @description What to do.
             * @enum {string}
             */
            op: "delete";
            /**
             * @description Compared byte for byte.
             * @example online
             */
            name: string;
        };
        SetTallyDto: {
            /**
             * Format: bigint
             * @description A signed 64-bit integer, as a number or a decimal string.
             */
            value: bigint;
            /** @description How long the tally lives from now. */
            ttl_ms: number;
            /**
             * @description Refuse if the tally exists.
             * @default false
             */
            if_absent?: boolean;
        };
        Tally: {
            /**
             * Format: bigint
             * @example 6
             */
            value: bigint;
            /**
             * @description Until it expires.
             * @example 60000
             */
            ttl_ms: number;
        };
        AddTallyDto: {
            /** @description Their sum is added. They may be negative. */
            amounts: bigint[];
            /** @description How long the tally lives, if this call creates it. */
            ttl_ms: number;
            /**
             * @description Restart the expiry of an existing tally too.
             * @default false
             */
            renew?: boolean;
        };
        TallyBatchDto: {
            /** @description Run in order, with nothing between them. */
            operations: (components["schemas"]["GetTallyOperation"] | components["schemas"]["SetTallyOperation"] | components["schemas"]["AddTallyOperation"] | components["schemas"]["DeleteTallyOperation"])[];
        };
        TallyError: {
            /** @example overflow */
            code: string;
            detail: string;
            /**
             * Format: bigint
             * @example 6
             */
            current?: bigint | null;
        };
        TallyResult: {
            /**
             * Format: bigint
             * @description After the operation, or for a delete before it. Null if there is no such tally.
             * @example 6
             */
            value?: bigint | null;
            /**
             * @description Until it expires.
             * @example 60000
             */
            ttl_ms?: number;
            /** @description In place of `value`. */
            error?: components["schemas"]["TallyError"];
        };
        TallyResults: {
            results: components["schemas"]["TallyResult"][];
        };
        CreateKeyDto: {
            /**
             * @description The `actor` in the history. Keys of one name share their idempotency keys.
             * @example billing
             */
            name: string;
            /**
             * @description Each scope includes those before it.
             * @enum {string}
             */
            scope: "read" | "write" | "admin";
            /**
             * @description It reaches only names that start with one of these. Not for `admin`.
             * @example [
             *       "billing:"
             *     ]
             */
            prefixes?: string[];
        };
        CreatedKey: {
            /** Format: uuid */
            id: string;
            /** @example billing */
            name: string;
            /**
             * @example write
             * @enum {string}
             */
            scope: "read" | "write" | "admin";
            /**
             * @description Null for a key that reaches everything.
             * @example [
             *       "billing:"
             *     ]
             */
            prefixes: string[] | null;
            /** Format: date-time */
            created_at: string;
            /**
             * @description Shown only this once.
             * @example numinfo_…
             */
            secret: string;
        };
        StoredKey: {
            /** Format: uuid */
            id: string;
            /** @example billing */
            name: string;
            /**
             * @example write
             * @enum {string}
             */
            scope: "read" | "write" | "admin";
            /**
             * @description Null for a key that reaches everything.
             * @example [
             *       "billing:"
             *     ]
             */
            prefixes: string[] | null;
            /** Format: date-time */
            created_at: string;
        };
        KeyList: {
            /** @description Oldest first. */
            items: components["schemas"]["StoredKey"][];
        };
        CurrentKey: {
            /** @description Null where no key is in use. */
            name: string | null;
            /**
             * @example write
             * @enum {string}
             */
            scope: "read" | "write" | "admin";
            /**
             * @description Null for a key that reaches everything.
             * @example [
             *       "billing:"
             *     ]
             */
            prefixes: string[] | null;
            /** @description Whether the service has `API_KEYS`. */
            keys_in_use: boolean;
        };
        InstanceStatus: {
            /**
             * @description Fenced reads wait for a poll.
             * @enum {string}
             */
            mode: "leased" | "fenced";
            /** @description The last entry of the change log that this instance applied. */
            revision: number;
            /** @description Instances and edges that hold leases. */
            members: number;
            /** @description Entries that it has seen but not yet applied. */
            lag: number;
            /** @description Operations that wait for a commit or its acknowledgement. */
            queue_depth: number;
            /**
             * @description Open while Redis is failing.
             * @enum {string}
             */
            breaker: "closed" | "open" | "none";
        };
        Traffic: {
            /** @description Requests a second. */
            rate: number;
            /** @description Answers of 4xx. */
            refused: number;
            /** @description Answers of 5xx. */
            failed: number;
            /** @description The upper bound of the bucket that holds the 50th percentile, and 10,000 at most. Null if nothing was timed. */
            p50_ms: number | null;
            /** @description The upper bound of the bucket that holds the 99th percentile, and 10,000 at most. Null if nothing was timed. */
            p99_ms: number | null;
        };
        ReadLevels: {
            /** @description Reads that memory answered. */
            memory: number;
            /** @description Reads that Redis answered. */
            redis: number;
            /** @description Reads that the database answered. */
            database: number;
        };
        RouteTraffic: {
            /** @description Requests a second. */
            rate: number;
            /** @description Answers of 4xx. */
            refused: number;
            /** @description Answers of 5xx. */
            failed: number;
            /** @description The upper bound of the bucket that holds the 50th percentile, and 10,000 at most. Null if nothing was timed. */
            p50_ms: number | null;
            /** @description The upper bound of the bucket that holds the 99th percentile, and 10,000 at most. Null if nothing was timed. */
            p99_ms: number | null;
            /** @example GET */
            method: string;
            /** @example /v1/num-infos/key/:key */
            route: string;
        };
        TrafficStep: {
            /** @description Requests a second. */
            rate: number;
            /** @description Answers of 4xx. */
            refused: number;
            /** @description Answers of 5xx. */
            failed: number;
            /** @description The upper bound of the bucket that holds the 50th percentile, and 10,000 at most. Null if nothing was timed. */
            p50_ms: number | null;
            /** @description The upper bound of the bucket that holds the 99th percentile, and 10,000 at most. Null if nothing was timed. */
            p99_ms: number | null;
            /**
             * Format: date-time
             * @description Its end.
             */
            at: string;
        };
        Activity: {
            /** @description The host and port of the instance that answered. */
            instance: string;
            /** @description Instances and edges that hold leases. None do without Redis. */
            members: number;
            total: components["schemas"]["Traffic"];
            reads: components["schemas"]["ReadLevels"];
            /** @description Busiest first. */
            routes: components["schemas"]["RouteTraffic"][];
            /** @description The last 10 minutes, in steps of 5 s. */
            timeline: components["schemas"]["TrafficStep"][];
        };
        HotCounter: {
            /** @example post:7:likes */
            info_key: string;
            /** @description Never too high, and short by a thousandth of all the instance's writes at most. */
            writes: number;
        };
        HotCounterList: {
            /** @description Most written first. */
            items: components["schemas"]["HotCounter"][];
        };
    };
    responses: never;
    parameters: never;
    requestBodies: never;
    headers: never;
    pathItems: never;
}
export interface operations {
    numInfoList: {
        parameters: {
            query?: {
                /** @description Only keys that start with this, taken literally. */
                prefix?: string;
                /** @description `-info_num` is the leaderboard. Ties go by id. */
                sort?: "id" | "-id" | "info_key" | "-info_key" | "info_num" | "-info_num";
                /** @description The size of a page. */
                limit?: number;
                /** @description The `next_cursor` of the page before. */
                cursor?: string;
                /** @description How many to skip, in place of `cursor`. It needs a sort by `info_num`. */
                offset?: number;
                /** @description Gives each item its `rank`. Equal values rank by `id` (1, 2, 3, 4), or are `shared` (1, 2, 2, 4). It needs a sort by `info_num`. */
                ties?: "id" | "shared";
                /** @description `string` returns 64-bit values as strings, which JavaScript cannot round. */
                int64?: "number" | "string";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    numInfoCreate: {
        parameters: {
            query?: {
                /** @description `string` returns 64-bit values as strings, which JavaScript cannot round. */
                int64?: "number" | "string";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    numInfoDeleteByPrefix: {
        parameters: {
            query: {
                /** @description Why, for the history. */
                reason?: string;
                /** @description Taken literally. */
                prefix: string;
                /** @description The most to delete in this call. */
                limit?: number;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    numInfoIncrement: {
        parameters: {
            query?: {
                /** @description `string` returns 64-bit values as strings, which JavaScript cannot round. */
                int64?: "number" | "string";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    numInfoGetByKey: {
        parameters: {
            query?: {
                /** @description `string` returns 64-bit values as strings, which JavaScript cannot round. */
                int64?: "number" | "string";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    numInfoSet: {
        parameters: {
            query?: {
                /** @description `string` returns 64-bit values as strings, which JavaScript cannot round. */
                int64?: "number" | "string";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    numInfoDeleteByKey: {
        parameters: {
            query?: {
                /** @description Why, for the history. */
                reason?: string;
                /** @description `string` returns 64-bit values as strings, which JavaScript cannot round. */
                int64?: "number" | "string";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    numInfoUpdateByKey: {
        parameters: {
            query?: {
                /** @description `string` returns 64-bit values as strings, which JavaScript cannot round. */
                int64?: "number" | "string";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    numInfoRank: {
        parameters: {
            query?: {
                /** @description Only keys that start with this, taken literally. */
                prefix?: string;
                /** @description How many neighbours to give on each side. */
                around?: number;
                /** @description `info_num` ranks the lowest first. */
                sort?: "info_num" | "-info_num";
                /** @description Gives each item its `rank`. Equal values rank by `id` (1, 2, 3, 4), or are `shared` (1, 2, 2, 4). */
                ties?: "id" | "shared";
                /** @description `string` returns 64-bit values as strings, which JavaScript cannot round. */
                int64?: "number" | "string";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    numInfoBadge: {
        parameters: {
            query?: {
                /** @description The counter's name by default, or else its key. */
                label?: string;
                /** @description The colour behind the number. */
                color?: string;
                /** @description As on shields.io. */
                style?: "flat" | "flat-square" | "plastic" | "for-the-badge" | "social";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    numInfoSum: {
        parameters: {
            query?: {
                /** @description Only keys that start with this, taken literally. */
                prefix?: string;
                /** @description `string` returns 64-bit values as strings, which JavaScript cannot round. */
                int64?: "number" | "string";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    numInfoLookup: {
        parameters: {
            query: {
                /** @description The keys. */
                key: string[];
                /** @description `string` returns 64-bit values as strings, which JavaScript cannot round. */
                int64?: "number" | "string";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    numInfoLookupByBody: {
        parameters: {
            query?: {
                /** @description `string` returns 64-bit values as strings, which JavaScript cannot round. */
                int64?: "number" | "string";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    numInfoWatch: {
        parameters: {
            query: {
                /** @description The keys. */
                key: string[];
                /** @description `string` returns 64-bit values as strings, which JavaScript cannot round. */
                int64?: "number" | "string";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    numInfoWatchByBody: {
        parameters: {
            query?: {
                /** @description `string` returns 64-bit values as strings, which JavaScript cannot round. */
                int64?: "number" | "string";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    numInfoTransact: {
        parameters: {
            query?: {
                /** @description `string` returns 64-bit values as strings, which JavaScript cannot round. */
                int64?: "number" | "string";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    numInfoBatch: {
        parameters: {
            query?: {
                /** @description `string` returns 64-bit values as strings, which JavaScript cannot round. */
                int64?: "number" | "string";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    numInfoGetById: {
        parameters: {
            query?: {
                /** @description `string` returns 64-bit values as strings, which JavaScript cannot round. */
                int64?: "number" | "string";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    numInfoDeleteById: {
        parameters: {
            query?: {
                /** @description Why, for the history. */
                reason?: string;
                /** @description `string` returns 64-bit values as strings, which JavaScript cannot round. */
                int64?: "number" | "string";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    numInfoUpdateById: {
        parameters: {
            query?: {
                /** @description `string` returns 64-bit values as strings, which JavaScript cannot round. */
                int64?: "number" | "string";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    rulesGetRule: {
        parameters: {
            query?: {
                /** @description `string` returns 64-bit values as strings, which JavaScript cannot round. */
                int64?: "number" | "string";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    rulesSetRule: {
        parameters: {
            query?: {
                /** @description `string` returns 64-bit values as strings, which JavaScript cannot round. */
                int64?: "number" | "string";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    rulesDeleteRule: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    rulesListRules: {
        parameters: {
            query?: {
                /** @description Only rules whose prefix starts with this. */
                prefix?: string;
                /** @description The size of a page. */
                limit?: number;
                /** @description The `next_cursor` of the page before. */
                cursor?: string;
                /** @description `string` returns 64-bit values as strings, which JavaScript cannot round. */
                int64?: "number" | "string";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    historyHistory: {
        parameters: {
            query?: {
                /** @description One counter. Give this or `prefix`. */
                key?: string;
                /** @description Every key that starts with this. */
                prefix?: string;
                /** @description `at` is the order of the commits. */
                sort?: "-at" | "at";
                /** @description The size of a page. */
                limit?: number;
                /** @description The `next_cursor` of the page before, or `now` to skip all that has been. */
                cursor?: string;
                /** @description With `sort=at`, a feed: it always gives a cursor, and waits this long for a change. */
                wait_ms?: number;
                /** @description `string` returns 64-bit values as strings, which JavaScript cannot round. */
                int64?: "number" | "string";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    historySeries: {
        parameters: {
            query: {
                /** @description One counter. Give this or `prefix`. */
                key?: string;
                /** @description Every key that starts with this. */
                prefix?: string;
                /** @description The length of a bucket. */
                step?: "minute" | "hour" | "day" | "month";
                /** @description The start, which is included. RFC 3339. A date or time with no offset is read in `tz`. */
                from: string;
                /** @description The end, which is not; now by default. RFC 3339. A date or time with no offset is read in `tz`. */
                to?: string;
                /** @description An IANA time zone, such as Asia/Kolkata. */
                tz?: string;
                /** @description `string` returns 64-bit values as strings, which JavaScript cannot round. */
                int64?: "number" | "string";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    exportExport: {
        parameters: {
            query?: {
                /** @description Only keys that start with this, taken literally. */
                prefix?: string;
                /** @description CSV, or JSON Lines. */
                format?: "csv" | "jsonl";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    locksAcquire: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    locksExtend: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    locksRelease: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    limitsConsume: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    talliesGet: {
        parameters: {
            query?: {
                /** @description `string` returns 64-bit values as strings, which JavaScript cannot round. */
                int64?: "number" | "string";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    talliesSet: {
        parameters: {
            query?: {
                /** @description `string` returns 64-bit values as strings, which JavaScript cannot round. */
                int64?: "number" | "string";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    talliesDelete: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    talliesAdd: {
        parameters: {
            query?: {
                /** @description `string` returns 64-bit values as strings, which JavaScript cannot round. */
                int64?: "number" | "string";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    talliesBatch: {
        parameters: {
            query?: {
                /** @description `string` returns 64-bit values as strings, which JavaScript cannot round. */
                int64?: "number" | "string";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    keysList: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    keysCreate: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    keysCurrent: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    keysRevoke: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    healthLive: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    healthReady: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    adminStatus: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    adminInvalidate: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    activityGet: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    activityCounters: {
        parameters: {
            query?: {
                /** @description Only keys that start with this, taken literally. */
                prefix?: string;
                /** @description How many to give. */
                limit?: number;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
    metricsScrape: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: never;
    };
}
