package io.github.shardedredis.internal.ledger;

import java.util.Map;
import java.util.Objects;

import io.github.shardedredis.internal.transport.Link;

/**
 * How a server keeps its data on disk, as far as it will say.
 */
public enum Persistence {

	/** It keeps nothing, or syncs each write before it replies. */
	NOTHING_TO_WAIT_FOR,

	/** It syncs an append-only file every second. */
	SYNCED_LOG,

	/** It leaves syncing its append-only file to the operating system. */
	UNSYNCED_LOG,

	/** It takes snapshots. */
	SNAPSHOTS,

	/** It has no append-only file, and denies {@code CONFIG}. */
	UNKNOWN;

	public static Persistence of(Link server, Map<String, String> info) {
		if ("1".equals(info.get("aof_enabled"))) {
			return switch (Objects.requireNonNullElse(server.setting("appendfsync"), "everysec")) {
				case "always" -> NOTHING_TO_WAIT_FOR;
				case "no" -> UNSYNCED_LOG;
				default -> SYNCED_LOG;
			};
		}
		String save = info.isEmpty() ? null : server.setting("save");
		if (save == null) {
			return UNKNOWN;
		}
		return save.isEmpty() ? NOTHING_TO_WAIT_FOR : SNAPSHOTS;
	}

}
