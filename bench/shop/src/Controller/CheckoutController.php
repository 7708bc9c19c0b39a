<?php

declare(strict_types=1);

namespace App\Controller;

use App\Accounting\Ledger;
use App\Model\Order;
use App\Payment\Gateway;
use Lattice\Http\{Controller, Response};

final class CheckoutController extends Controller
{
    /** Fails with a 500 for every third order: nobody catches the gateway's exception. */
    public function pay(int $id): Response
    {
        $order = Order::find($id);
        $receipt = (new Gateway())->charge($order);
        (new Ledger())->locked($order->markPaid(...));
        return Response::json(['receipt' => $receipt]);
    }
}
