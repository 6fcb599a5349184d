/**
 * One shard: where it is, how to connect to it, and how it is doing.
 */
@NullMarked
package io.github.shardedredis.shard;

import org.jspecify.annotations.NullMarked;
