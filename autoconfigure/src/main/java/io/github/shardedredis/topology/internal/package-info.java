/**
 * The layout in force, its record on the shards, and moving a key to its new owner. Not
 * for use by applications.
 */
@NullMarked
package io.github.shardedredis.topology.internal;

import org.jspecify.annotations.NullMarked;
