<?php

declare(strict_types=1);

namespace App\Controller;

use App\Model\Order;
use Lattice\Http\{Controller, Response};

final class OrderController extends Controller
{
    /** Bound by the database, with an N+1: two queries for each of the order's 12 items. */
    public function show(int $id): Response
    {
        $order = Order::find($id);
        $lines = [];
        foreach ($order->items() as $item) {
            $product = $item->product();
            $lines[] = ['product' => $product, 'quantity' => $item->quantity, 'rating' => $product->rating()];
        }
        return $this->page("Order $id", 'order', ['customer' => $order->customer(), 'lines' => $lines]);
    }
}
