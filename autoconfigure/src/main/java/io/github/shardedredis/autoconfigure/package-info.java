/**
 * Auto-configuration: properties, beans and failure analyzers.
 */
@NullMarked
package io.github.shardedredis.autoconfigure;

import org.jspecify.annotations.NullMarked;
